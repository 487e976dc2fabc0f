"""A kit's declared tables, as a reader of spreadsheets needs to know them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, cached_property
from typing import cast

from ...core.columns import Form
from ...core.declaration import Declaration
from ...core.errors import InputError
from ...core.kit import Kit
from ...core.settings import BundleSettings
from ...core.slots import Slot
from ...core.values import heading_key, squashed

NOTE, DETAILS, PREFIX = "note", "details", "_prefix"
_OF_DETAILS = Form(
    names="lots, lot list, dispatch, shipments, students, enrollment, schools, sites",
    words="list dispatch shipment shipping schedule enrollment roster incoming",
    covers_others=True,
)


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
    details: Sequence[Slot] = ()
    """Columns about the whole packet."""
    is_shared: bool = False
    """Whether a row that names no packet serves them all."""
    form: Form = field(default_factory=Form)
    key_about: str = ""
    """What the column of ids holds, in plain words."""

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional, NOTE]))

    def having(self, test: Callable[[Slot], object]) -> list[str]:
        """The columns whose declaration passes a test."""
        return [slot.heading for slot in self.slots if test(slot)]

    @cached_property
    def slot_of(self) -> dict[str, Slot]:
        """By column. A detail may also be a field of each row, as the day of a sample is."""
        return {slot.heading: slot for slot in (*self.slots, *self.details)}

    def is_lasting(self, column: str) -> bool:
        """Whether a value that is given for one file, such as a unit, holds for later files too."""
        return column in self.slot_of and self.slot_of[column].column.lasting

    @cached_property
    def names(self) -> set[str]:
        """For its file or sheet."""
        own = [squashed(name) for name in (self.name, *self.form.names.split(",")) if name]
        return {*own, *(name.removesuffix("s") for name in own if name == own[0])}

    @cached_property
    def usual(self) -> dict[str, list[str]]:
        """The columns that each usual heading may be, best first."""
        found = {heading_key(column): [column] for column in self.columns} | {"notes": [NOTE]}
        for column in self.columns:
            for alias in filter(None, map(heading_key, self.aliases.get(column, "").split(","))):
                found.setdefault(alias, []).append(column)
        for heading in self.form.foreign.split(","):
            found.pop(heading_key(heading), None)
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

    words: frozenset[str] = frozenset()
    """With which a title may say what one of the tables is."""

    @property
    def main(self) -> Table:
        return self.tables[0]


def _headings(slot: Slot) -> str:
    return ", ".join(filter(None, (slot.column.headings, slot.info.alias)))


def _table(declared: Declaration, name: str, key: Mapping[str, str]) -> Table:
    own, is_shared, form = (
        declared.columns(name),
        declared.tables[name].shared,
        declared.tables[name].form,
    )
    is_main, taken = name == declared.lines, {slot.heading for slot in own}
    details = [slot for slot in declared.details.values() if is_main or slot.heading not in taken]
    details = [] if is_shared or form.name else details
    needed = [*details, *own] if is_main else own
    required = [slot.heading for slot in needed if slot.required or slot.column.required]
    required += [NOTE] if form.name == "notes" else []
    aliases = {slot.heading: _headings(slot) for slot in (*details, *own) if _headings(slot)}
    aliases |= {slot.heading + PREFIX: slot.column.prefix for slot in own if slot.column.prefix}
    optional = [
        each
        for each in (*(slot.heading for slot in (*own, *details)), *aliases)
        if each not in required
    ]
    if form.joined_by:
        form = replace(form, needs_one_of=[*key, form.joined_by])
    needs_ids = not (is_shared or form.joined_by)
    return Table(
        form.name or name,
        [*key, *required] if needs_ids else required,
        [*key, *optional] if form.has_ids and not needs_ids else optional,
        aliases={**key, **aliases, **({NOTE: "text"} if form.name == "notes" else {})},
        declared_as=name,
        slots=own,
        details=details,
        is_shared=is_shared,
        form=form,
        key_about=declared.id.column.about,
    )


def _details_table(declared: Declaration, key: Mapping[str, str]) -> Table:
    """A packet's details may stand in a table of their own, such as a dispatch list."""
    details = list(declared.details.values())
    columns = [slot.heading for slot in details]
    aliases = {**key, **{slot.heading: _headings(slot) for slot in details}}
    form = replace(_OF_DETAILS, needs_one_of=columns)
    return Table(DETAILS, [*key], columns, aliases=aliases, details=details, form=form)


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
    if declared.details and DETAILS not in declared.tables:
        tables.append(_details_table(declared, known_as))
    said = [
        kit.name,
        kit.title or "",
        key,
        *(slot.heading for slot in declared.details.values() if slot.column.scope),
        *(f"{t.name} {t.form.names} {t.form.words}" for t in tables),
    ]
    words = frozenset(re.findall(r"[^\W_]+", " ".join(said).lower()))
    units = {slot.column.unit: None for table in tables for slot in table.slots}
    settings = declared.settings.type if declared.settings else BundleSettings
    unit = "|".join(filter(None, units)) or "(?!)"
    return Tables(key, tables, cast(type[BundleSettings], settings), unit, words)
