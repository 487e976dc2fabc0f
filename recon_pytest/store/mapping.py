"""Writes into recon.toml what a person has to mark. All that it already says is kept."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from textwrap import wrap

import tomlkit
from tomlkit.items import Table as TomlTable

from ..core.text import for_terminal
from ..formats import files
from ..formats.bundles.contents import checked_settings
from ..formats.bundles.headers import UNDECIDED
from ..formats.bundles.survey import LooseSurvey, TableSurvey
from ..formats.bundles.tables import Tables

Section = tuple[str, ...]


class SettingsFile:
    def __init__(self, text: str) -> None:
        self.document = tomlkit.parse(text)

    def mark(
        self, section: Section, key: str, value: str, remark: str = "", help: str = ""
    ) -> None:
        """A key that a person has decided is never put back to undecided."""
        table: tomlkit.TOMLDocument | TomlTable = self.document
        for depth, name in enumerate(section, 1):
            if name not in table:
                table[name] = tomlkit.table(is_super_table=depth < len(section))
                for line in wrap(help, 96) if depth == len(section) else ():
                    table[name].add(tomlkit.comment(line))
            table = table[name]
        if key not in table or value != UNDECIDED:
            item = tomlkit.string(value)
            table[key] = item.comment(for_terminal(remark)) if remark else item


@contextmanager
def editing(path: Path, tables: Tables) -> Iterator[SettingsFile]:
    """Saves the changes only if the settings are then sound."""
    with files.reading(path):
        before = files.read_typed(path, files.MAX_PACKET_BYTES) if path.exists() else ""
        yield (settings := SettingsFile(before))
        after = tomlkit.dumps(settings.document)
        checked_settings(tables, after)
        if after != before:
            files.write_text(path, after)


def offer(
    path: Path, tables: Tables, surveys: Sequence[TableSurvey], loose: Sequence[LooseSurvey]
) -> None:
    """Proposes only what a table cannot be read without. It never ignores anything."""
    names = ", ".join(table.name for table in tables.tables)
    loose_help = f'Replace each "?" with "ignore" or "note". A sheet may also be one of: {names}.'
    with editing(path, tables) as settings:
        for survey in surveys:
            columns = ", ".join(survey.table.columns)
            help = f'Replace each "?" with "ignore", or with one of: {columns}.'
            for column in survey.columns:
                if column.meaning == UNDECIDED or column.is_guess:
                    value, remark = _offered(column.proposal, survey.lacking)
                    remark += f"read as {column.meaning}; " * column.is_guess + ", ".join(
                        column.samples
                    )
                    settings.mark(
                        ("headings", survey.table.name), column.heading, value, remark, help
                    )
            if not survey.is_named:
                settings.mark(
                    ("leftovers",), survey.sheet.label, survey.table.name, "proposed", loose_help
                )
        for each in loose:
            settings.mark(("leftovers",), each.key, UNDECIDED, each.description, loose_help)


def _offered(proposal: str | None, lacking: Sequence[str]) -> tuple[str, str]:
    if proposal in lacking:
        return str(proposal), "proposed, so check it; "
    return UNDECIDED, f"{proposal}? " if proposal else ""


def decide(path: Path, tables: Tables, marks: Mapping[tuple[Section, str], str]) -> None:
    with editing(path, tables) as settings:
        for (section, key), value in marks.items():
            settings.mark(section, key, value)
