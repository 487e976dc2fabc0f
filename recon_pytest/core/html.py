"""Renders HTML pages. Jinja escapes everything that a template prints."""

from collections.abc import Mapping, Sequence
from datetime import date

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from .text import RECOMMENDATION, dollars, for_people


def day(when: object) -> str:
    """Gives "4 March 2026" for a date, or for a text that starts with an ISO date."""
    try:
        parsed = date.fromisoformat(str(when)[:10])
    except ValueError:
        return str(when)
    return f"{parsed.day} {parsed:%B %Y}"


def sentence(text: str) -> str:
    """Gives a message a capital letter and a full stop."""
    if not text:
        return ""
    if not text.endswith((".", "?", "!", '"')):
        text += "."
    return text[0].upper() + text[1:]


class Templates:
    """The `templates` folders of some packages, with the base page that they all extend."""

    def __init__(self, packages: Sequence[str], names: Mapping[str, object]) -> None:
        """Loads the packages' templates. `names` become global variables in all of them."""
        loaders = [PackageLoader(package) for package in (*packages, __package__)]
        self.environment = Environment(
            loader=ChoiceLoader(loaders),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.environment.globals.update(names, RECOMMENDATION=RECOMMENDATION, for_people=for_people)
        self.environment.filters.update(
            dollars=dollars, day=day, sentence=sentence, number="{:,}".format
        )

    def render(self, template: str, **context: object) -> str:
        return self.environment.get_template(f"{template}.html").render(context)
