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

NOTE = "note"
DETAILS = "details"
PREFIX = "_prefix"
"""Ends the name of a column that holds the first part of another, as a course's subject does."""
_NO_UNIT = "(?!)"
"""A regex that matches nothing."""
_DETAILS_FORM = Form(
    names="lots, lot list, dispatch, shipments, students, enrollment, schools, sites",
    words="list dispatch shipment shipping schedule enrollment roster incoming",
    covers_others=True,
)
"""The usual file names and title words of a table that holds only the packets' details."""


@dataclass(frozen=True, eq=False)
class Table:
    """One of a kit's tables. Besides these columns, every table may have columns of notes."""

    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()
    _: KW_ONLY
    aliases: Mapping[str, str] = field(default_factory=dict)
    """For each column, its other usual headings, separated by commas."""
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
        """Each column's declaration. A detail may also be a field of each row, as `sampled` is."""
        return {slot.heading: slot for slot in (*self.slots, *self.details)}

    def about(self, column: str) -> str:
        """Say in plain words what one of the kit's columns holds."""
        if slot := self.slot_of.get(column):
            return slot.column.about or slot.description or f"the {column.replace('_', ' ')}"
        # The only other column is that of the packets' ids.
        return self.key_about or f"the {column}'s id"

    def short_name(self, column: str) -> str:
        """Return what `about` says of a column, without any explanation after it."""
        return re.split(r"[:,]| \(", self.about(column))[0]

    def is_lasting(self, column: str) -> bool:
        """Whether a value that is given for one file, such as a unit, holds for later files too."""
        return column in self.slot_of and self.slot_of[column].column.lasting

    @cached_property
    def names(self) -> set[str]:
        """The usual names of its file or sheet, squashed."""
        name = squashed(self.name)
        others = filter(None, self.form.names.split(","))
        return {name, name.removesuffix("s"), *map(squashed, others)}

    @cached_property
    def usual(self) -> dict[str, list[str]]:
        """The columns that each usual heading may be, the likeliest first."""
        usual = {heading_key(column): [column] for column in self.columns}
        usual["notes"] = [NOTE]
        for column in self.columns:
            for alias in self.aliases.get(column, "").split(","):
                if key := heading_key(alias):
                    usual.setdefault(key, []).append(column)
        # Some headings lose their usual meaning here. In a spray diary, `Product` is not the crop.
        for heading in self.form.misleading_headings:
            usual.pop(heading_key(heading), None)
        return usual


@dataclass(frozen=True, eq=False)
class Tables:
    """All the tables that one kit reads, and what they have in common."""

    key: str
    """The column of the packets' ids. In a shared table, a row with no id serves every packet."""
    tables: Sequence[Table]
    """All the kit's tables. The first is the main table, which lists the packets."""
    settings: type[BundleSettings] = BundleSettings
    unit: str = _NO_UNIT
    """A regex for the units that a heading, a title or a row of units may hold."""

    words: frozenset[str] = frozenset()
    """The words with which a title may say what one of the tables is."""

    @property
    def main(self) -> Table:
        return self.tables[0]


def _headings(slot: Slot) -> str:
    return ", ".join(filter(None, (slot.column.headings, slot.info.alias)))


def _details_in(declared: Declaration, name: str) -> list[Slot]:
    """Returns the details of a packet that a table may give beside its own columns."""
    table = declared.tables[name]
    # A kit sets `form.name` to declare its own table of notes, whose rows give no details.
    is_renamed = bool(table.form.name)
    if table.shared or is_renamed:
        return []
    if name == declared.lines:
        return list(declared.details.values())
    taken = {slot.heading for slot in declared.columns(name)}
    return [slot for slot in declared.details.values() if slot.heading not in taken]


def _aliases(details: Sequence[Slot], slots: Sequence[Slot]) -> dict[str, str]:
    aliases = {}
    for slot in (*details, *slots):
        if headings := _headings(slot):
            aliases[slot.heading] = headings
    for slot in slots:
        if slot.column.prefix:
            aliases[slot.heading + PREFIX] = slot.column.prefix
    return aliases


def _table(declared: Declaration, name: str, key: str, key_aliases: str) -> Table:
    """Describes a declared table. `key` is the column of the packets' ids."""
    slots = declared.columns(name)
    details = _details_in(declared, name)
    is_shared = declared.tables[name].shared
    form = declared.tables[name].form
    aliases = _aliases(details, slots)

    # Only the main table must give the details.
    may_be_required = [*details, *slots] if name == declared.lines else slots
    required = [slot.heading for slot in may_be_required if slot.required or slot.column.required]
    if form.name == "notes":
        required.append(NOTE)
        aliases[NOTE] = "text"
    headings = [slot.heading for slot in (*slots, *details)]
    optional = [column for column in (*headings, *aliases) if column not in required]

    if form.joined_by:
        form = replace(form, needs_one_of=[key, form.joined_by])
    # A shared row needs no id, and nor does a row that finds its packets by a place.
    every_row_needs_an_id = not is_shared and not form.joined_by
    if every_row_needs_an_id:
        required.insert(0, key)
    elif form.has_ids:
        optional.insert(0, key)
    return Table(
        form.name or name,
        required,
        optional,
        aliases={key: key_aliases, **aliases},
        declared_as=name,
        slots=slots,
        details=details,
        is_shared=is_shared,
        form=form,
        key_about=declared.id.column.about,
    )


def _details_table(declared: Declaration, key: str, key_aliases: str) -> Table:
    """Describe the optional table that holds only the packets' details, as a dispatch list does."""
    details = list(declared.details.values())
    columns = [slot.heading for slot in details]
    aliases = {key: key_aliases} | {slot.heading: _headings(slot) for slot in details}
    form = replace(_DETAILS_FORM, needs_one_of=columns)
    return Table(DETAILS, [key], columns, aliases=aliases, details=details, form=form)


def _title_words(kit: Kit, key: str, tables: Sequence[Table]) -> frozenset[str]:
    texts = [kit.name, kit.title or "", key]
    for slot in kit.declared.details.values():
        if slot.column.scope:
            texts.append(slot.heading)
    for table in tables:
        texts += [table.name, table.form.names, table.form.words]
    return frozenset(re.findall(r"[^\W_]+", " ".join(texts).lower()))


def _unit_pattern(tables: Sequence[Table]) -> str:
    patterns = []
    for table in tables:
        patterns += [slot.column.unit for slot in table.slots if slot.column.unit]
    return "|".join(dict.fromkeys(patterns)) or _NO_UNIT


@cache
def tables_of(kit: Kit) -> Tables:
    """Describes a kit's declared tables, and the tables of notes and details that any kit reads."""
    declared = kit.declared
    if not declared.tables:
        raise InputError(f"{kit.name} reads no spreadsheets")
    key = declared.id.column.name or kit.name
    key_aliases = _headings(declared.id) or "packet"
    tables = [_table(declared, name, key, key_aliases) for name in declared.tables]
    if all(table.name != "notes" for table in tables):
        tables.append(Table("notes", [key, NOTE], aliases={key: key_aliases, NOTE: "text"}))
    if declared.details and DETAILS not in declared.tables:
        tables.append(_details_table(declared, key, key_aliases))
    settings = BundleSettings
    if declared.settings:
        settings = cast(type[BundleSettings], declared.settings.type)
    return Tables(key, tables, settings, _unit_pattern(tables), _title_words(kit, key, tables))
