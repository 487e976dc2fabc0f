"""What a bundle's recon.toml may say."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field, PrivateAttr

from .models import Listed, Model
from .values import DateOrder, DecimalMark

Names = Annotated[list[str], Listed]
Text = Annotated[str, BeforeValidator(str)]


class TypedRow(Model):
    """A row of a PDF that a person typed in, because it was missed or misread."""

    model_config = ConfigDict(extra="forbid")

    by: str
    on: str
    replaces: str = ""
    """The row as it was misread. It is empty for a row that was missed."""
    cells: dict[str, Text] = Field(default_factory=dict)
    """The typed cells, by their headings. With no cells, the misread row is struck out."""

    @property
    def change(self) -> str:
        """Says what was done, as the rest of a sentence that starts with the person's name."""
        filled_cells = [text for text in self.cells.values() if text]
        row = " | ".join(filled_cells)
        if not row:
            return f'struck out the row "{self.replaces}"'
        if self.replaces:
            return f'typed "{row}" in place of "{self.replaces}"'
        return f'typed in the row "{row}"'


class Answered(Model):
    """Who gave one of recon.toml's answers, and when."""

    model_config = ConfigDict(extra="forbid")

    keys: list[str]
    """Where the answer stands in recon.toml: its section's names, and then its own."""
    answer: str
    by: str
    on: str
    proposed: bool = False
    """Whether `recon map` wrote the answer itself, so that `by` names no person."""


class BundleSettings(Model):
    """What recon.toml may say. A kit adds its own settings in a subclass.

    Example:
        class Settings(BundleSettings):
            currency: str = "EUR"
    """

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    dates: DateOrder | None = Field(default=None, description="how to read 03/04/2026")
    decimal: DecimalMark | None = Field(default=None, description="the decimal mark in 1,250")
    blanks: Literal["above", "any"] | None = Field(
        default=None, description="what a blank under a filled cell means, in a shared table"
    )
    ignore: Names = Field(default_factory=list)
    """The names of unknown columns, sheets and files to pass over. They may have wildcards."""
    tables: dict[str, Names] = Field(default_factory=dict)
    """Maps the kit's name for a table to the user's names for that table."""
    columns: dict[str, Names] = Field(default_factory=dict)
    """Maps the kit's name for a column to the user's names for that column."""
    headings: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each table, maps a heading of the user's to what that column holds."""
    leftovers: dict[str, str] = Field(default_factory=dict)
    """Maps a file's name, or a text outside any table, to what the user says that it is."""
    values: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each column, maps a code of the user's to the value that the code stands for."""
    constants: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each table, maps a missing column to its value.

    If the kit declares the column as `lasting`, as it may a unit, the value holds for every file.
    For any other column, such as a crop, the value is only proposed, and a person confirms it for
    each file.
    """
    every_file: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each table, maps a missing column to the value that a person says is always true."""
    one_file: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """Maps a sheet's name and digest to the columns that the sheet lacks, with their values."""
    tested_for: dict[str, Text] = Field(default_factory=dict)
    """Maps a PDF's untitled table to a name in its rows that a person says is of the kit's panel.

    For example, `Captan` shows that a table is of pesticides, in that PDF and in any other.
    """
    answered: list[Answered] = Field(default_factory=list)
    typed: dict[str, list[TypedRow]] = Field(default_factory=dict)
    """Maps a PDF's name and digest to the rows that were typed in for that PDF."""
    _notices: list[str] = PrivateAttr(default_factory=list)

    @property
    def notices(self) -> list[str]:
        """Gives what the user must be told about a file that an earlier release wrote."""
        return self._notices
