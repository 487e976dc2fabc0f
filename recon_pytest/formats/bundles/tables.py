"""A kit's declared tables, as a reader of spreadsheets needs to know them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property
from typing import cast

from ...core.columns import Form
from ...core.declaration import Declaration
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.settings import BundleSettings
from ...core.slots import Slot
from ...core.values import squashed

NOTE = "note"


@dataclass(frozen=True, eq=False)
class Table:
    """Every table may also have `note` columns."""

    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()
    _: KW_ONLY
    aliases: Mapping[str, str] = field(default_factory=dict)
    """A column -> its other usual headings, separated by commas."""
    declared_as: str = ""
    """The packet's field that holds its rows, if one does."""
    slots: Sequence[Slot] = ()
    describing: Sequence[str] = ()
    """Columns about the whole packet, which a continuation row leaves blank."""
    form: Form = field(default_factory=Form)

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional, NOTE]))

    def having(self, test: Callable[[Slot], object]) -> list[str]:
        """The columns whose declaration passes a test."""
        return [slot.heading for slot in self.slots if test(slot)]

    @cached_property
    def usual(self) -> dict[str, list[str]]:
        """The columns that each usual heading may be, best first."""
        found = {squashed(column): [column] for column in self.columns} | {"notes": [NOTE]}
        for column in self.columns:
            for alias in filter(None, map(squashed, self.aliases.get(column, "").split(","))):
                found.setdefault(alias, []).append(column)
        return found


@dataclass(frozen=True, eq=False)
class Tables:
    key: str
    """The column that names a row's packet. Where it is optional, a row without it serves all."""
    tables: Sequence[Table]
    """The first lists the packets."""
    settings: type[BundleSettings] = BundleSettings
    unit: str = "(?!)"
    """A regex for the units that a heading, a title or a row of units may hold."""

    @property
    def main(self) -> Table:
        return self.tables[0]

    def is_shared(self, table: Table) -> bool:
        return self.key not in table.required


def _headings(slot: Slot) -> str:
    return ", ".join(filter(None, (slot.column.headings, slot.info.alias)))


def _table(declared: Declaration, name: str, key: Mapping[str, str]) -> Table:
    own, is_shared = declared.columns(name), declared.tables[name].shared
    details = list(declared.details.values()) if name == declared.lines else []
    form, slots = declared.tables[name].form, [*details, *own]
    required = [slot.heading for slot in slots if slot.required or slot.column.required]
    required += [NOTE] if form.name == "notes" else []
    optional = [slot.heading for slot in slots if slot.heading not in required]
    aliases = {slot.heading: _headings(slot) for slot in slots if _headings(slot)}
    return Table(
        form.name or name,
        required if is_shared else [*key, *required],
        [*optional, *key] if is_shared and form.has_ids else optional,
        aliases={**key, **aliases, **({NOTE: "text"} if form.name == "notes" else {})},
        declared_as=name,
        slots=own,
        describing=[slot.heading for slot in details],
        form=form,
    )


@cache
def tables_of(kit: Kit) -> Tables:
    declared = kit.declared
    if not declared.tables:
        raise InputError(f"{kit.name} reads no spreadsheets")
    key = declared.id.column.name or kit.name
    known_as = {key: _headings(declared.id) or "packet"}
    tables = [_table(declared, name, known_as) for name in declared.tables]
    if all(table.name != "notes" for table in tables):
        tables.append(Table("notes", [key, NOTE], aliases={**known_as, NOTE: "text"}))
    units = {slot.column.unit: None for table in tables for slot in table.slots}
    settings = declared.settings.type if declared.settings else BundleSettings
    unit = "|".join(filter(None, units)) or "(?!)"
    return Tables(key, tables, cast(type[BundleSettings], settings), unit)
