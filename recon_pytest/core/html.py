"""Renders HTML pages. Jinja escapes everything that a template prints."""

from collections.abc import Mapping, Sequence

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from .text import RECOMMENDATION, dollars


class Templates:
    """The `templates` folders of some packages, with the base page that they all extend."""

    def __init__(self, packages: Sequence[str], names: Mapping[str, object]) -> None:
        """Every template can use `names`."""
        loaders = [PackageLoader(package) for package in (*packages, __package__)]
        self.environment = Environment(
            loader=ChoiceLoader(loaders),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.environment.globals.update(names, RECOMMENDATION=RECOMMENDATION)
        self.environment.filters["dollars"] = dollars

    def render(self, template: str, **context: object) -> str:
        page = self.environment.get_template(f"{template}.html")
        return page.render({"sets": None, "packets": None} | context)
