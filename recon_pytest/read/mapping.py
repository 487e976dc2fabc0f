"""Writes choices into recon.toml. All else that it says, and its comments, are kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import wrap
from typing import Any

import tomlkit

from ..core import files
from ..core.errors import ReconError
from ..core.slots import slots_of
from ..core.text import for_terminal
from .bundles.contents import Contents
from .bundles.headers import IGNORE, UNDECIDED
from .bundles.settings_files import checked_settings
from .bundles.survey import Choice
from .bundles.tables import Tables

Keys = tuple[str, ...]
_HELP = {
    "headings": 'Replace each "?" with one of: {}.',
    "leftovers": 'Replace each "?" with "ignore" or "note". A sheet may be a table\'s name. '
    "A title may "
    'say what its table is for, as "market=EU" does.',
    "constants": 'Replace each "?" with the value for every row.',
}


class SettingsFile:
    def __init__(self, text: str, tables: Tables) -> None:
        self.document, self.tables = tomlkit.parse(text), tables

    def _section(self, keys: Keys, help: str = "") -> Any:
        table: Any = self.document
        for depth, name in enumerate(keys[:-1], 2):
            if name not in table:
                table[name] = tomlkit.table(is_super_table=depth < len(keys))
                for line in wrap(help, 96) if depth == len(keys) else ():
                    table[name].add(tomlkit.comment(line))
            table = table[name]
        return table

    def offer(self, choice: Choice) -> None:
        """A key that a person has decided is never put back to undecided."""
        section = self._section(
            choice.place, _HELP.get(choice.place[0], "").format(", ".join(choice.options))
        )
        if section.get(choice.name, UNDECIDED) != UNDECIDED:
            return
        remarks = [
            choice.about,
            *([" or ".join(choice.options)] if choice.topic == "Settings" else []),
        ]
        if choice.proposal:
            remarks.insert(0, "proposed, so check it" if choice.is_sure else f"{choice.proposal}?")
        value = choice.proposal if choice.is_sure and choice.proposal else UNDECIDED
        section[choice.name] = tomlkit.string(value).comment(
            for_terminal("; ".join(filter(None, remarks)))
        )

    def decide(self, keys: Keys, value: str) -> None:
        """An empty value undoes the choice."""
        section, slot = self._section(keys), slots_of(self.tables.settings).get(keys[0])
        if not value:
            section.pop(keys[-1], None)
        elif slot and slot.type is bool:
            section[keys[-1]] = value == "yes"
        else:
            section[keys[-1]] = (
                [each.strip() for each in value.split(";")] if slot and slot.many else value
            )

    def choose_tables(self, contents: Contents, titles: Sequence[str]) -> None:
        """A PDF's other tables are left to the look at its pages."""
        keys = [key for document in contents.documents for key in document.panels]
        starts = tuple(title.casefold() for title in titles)
        for start in starts:
            if not any(key.casefold().startswith(start) for key in keys):
                raise ReconError(f"no table of a PDF is titled {start!r}: `recon map` lists them")
        for key in keys:
            is_chosen = key.casefold().startswith(starts)
            self.decide(("leftovers", key), self.tables.main.name if is_chosen else IGNORE)


@contextmanager
def editing(path: Path, tables: Tables) -> Iterator[SettingsFile]:
    """Saves the changes only if the settings are then sound."""
    with files.reading(path):
        before = files.read_typed(path, files.MAX_PACKET_BYTES) if path.exists() else ""
        yield (settings := SettingsFile(before, tables))
        after = tomlkit.dumps(settings.document)
        checked_settings(tables, after)
        if after != before:
            files.write_text(path, after)
