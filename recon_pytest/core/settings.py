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
    """By their headings. With no cells, the misread row is struck out."""

    @property
    def change(self) -> str:
        """What was done, as the rest of a sentence that starts with the person's name."""
        row = " | ".join(filter(None, self.cells.values()))
        if not row:
            return f'struck out the row "{self.replaces}"'
        if self.replaces:
            return f'typed "{row}" in place of "{self.replaces}"'
        return f'typed in the row "{row}"'


class Answered(Model):
    """Who gave one of recon.toml's answers, and when."""

    model_config = ConfigDict(extra="forbid")

    keys: list[str]
    answer: str
    by: str
    on: str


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
    """For each table, a column that it lacks -> its value.

    A `lasting` column, such as a unit, has this value in every file. For any other column, such
    as a crop, the value is only proposed, and a person confirms it for each file.
    """
    every_file: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """For each table, a column that it lacks -> the value that a person says is always true."""
    one_file: dict[str, dict[str, Text]] = Field(default_factory=dict)
    """A sheet's name and digest -> the columns that it lacks, each with its value."""
    answered: list[Answered] = Field(default_factory=list)
    typed: dict[str, list[TypedRow]] = Field(default_factory=dict)
    """A PDF's name and digest -> the rows that were typed in for it."""
    _notices: list[str] = PrivateAttr(default_factory=list)

    @property
    def notices(self) -> list[str]:
        """What the user must be told of a file that an earlier release wrote."""
        return self._notices
