"""How a kit describes its tables, so that users can bring them as spreadsheets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from .models import Listed, Model
from .values import DateOrder, DecimalMark, squashed

if TYPE_CHECKING:
    from ..formats.bundles.building import Builder

NOTE = "note"
Names = Annotated[list[str], Listed]
Text = Annotated[str, BeforeValidator(str)]
Meaning = Mapping[str, str]
"""What a heading of a wide table stands for: its `column`, and the values that it fixes."""


class BundleSettings(Model):
    """What recon.toml may say. A kit adds its own settings in a subclass.

    Example:
        class Settings(BundleSettings):
            currency: str = "EUR"
    """

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    blanks: Literal["above", "any"] | None = None
    """What a blank cell under a filled one means, in a table that all packets share."""
    ignore: Names = Field(default_factory=list)
    """Unknown columns, sheets and files, with wildcards."""
    tables: dict[str, Names] = Field(default_factory=dict)
    """The kit's name for a table -> the user's."""
    columns: dict[str, Names] = Field(default_factory=dict)
    """The kit's name for a column -> the user's."""
    headings: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each table, the user's heading -> what it is."""
    leftovers: dict[str, str] = Field(default_factory=dict)
    """A file's name, or a loose text -> what it is."""
    values: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each column, the user's code -> what it stands for."""
    constants: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each table, a column that it lacks -> the value for every row."""


@dataclass(frozen=True, eq=False)
class Table:
    """One table of a kit. Every table may also have `note` columns.

    Example:
        Table("sprays", ["lot", "analyte", "applied"], aliases={"applied": "date, sprayed"})
    """

    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()
    _: KW_ONLY
    aliases: Mapping[str, str] = field(default_factory=dict)
    """A column -> its other usual headings, separated by commas."""
    describing: Sequence[str] = ()
    """Columns about the whole packet, which a continuation row leaves blank."""
    carried: Sequence[str] = ()
    """Other columns that a continuation row may leave blank, to mean "as above"."""
    unmergeable: Sequence[str] = ()
    """Columns in which a merged cell could be each row's own, or one for them all."""
    scoping: Sequence[str] = ()
    """Columns that say what a shared row applies to. A blank is "any", or else "as above"."""
    repeatable: Sequence[str] = ()
    """Columns that several of the user's may be mapped to."""
    wide: Callable[[str], Meaning | None] | None = None
    """Reads a heading that holds values, as "Lunch free" does. It is tried if columns lack."""
    needs_one_of: Sequence[str] = ()
    """Optional columns of which a table must have at least one."""
    opens_packets: bool = False
    """Whether a row makes a packet even if the first table has none of that id."""

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional, NOTE]))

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
    """All of a kit's tables, and how their rows become packets.

    Example:
        Tables(key="lot", tables=[RESULTS, LIMITS], builder=LotBuilder)
    """

    key: str
    """The column that names a row's packet. Where it is optional, a row without it serves all."""
    tables: Sequence[Table]
    """The first lists the packets."""
    builder: "type[Builder]"
    settings: type[BundleSettings] = BundleSettings
    unit: str = "(?!)"
    """A regex for the units that a heading, a title or a row of units may hold."""
    rows_of: Callable[[Any], Iterable[tuple[str, Mapping[str, object]]]] | None = None
    """A packet as (table, row) pairs, for `recon unpack`."""

    @property
    def main(self) -> Table:
        return self.tables[0]

    def is_shared(self, table: Table) -> bool:
        return self.key not in table.required
