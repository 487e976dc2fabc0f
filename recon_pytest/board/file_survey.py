"""How a review's files are read: the questions that they raise, and their first rows."""

from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..core.errors import InputError
from ..core.kit import Kit
from ..read.bundles.contents import Contents, holds_tables
from ..read.bundles.understood import Understood
from ..read.questions.of_tables import about
from ..read.questions.survey import Round, survey
from ..read.sources import Finder
from .places import DIGEST_LENGTH, embedded_pictures

ROWS_SHOWN = 5


class FirstRows(NamedTuple):
    """The start of one table, as it is understood."""

    name: str
    meanings: list[str]
    """What each column holds."""
    rows: list[list[str]]
    """Each row ends in the place that it was read from."""


class FileSurvey:
    """How a review's files are read. It is rebuilt when they, or the answers about them, change."""

    def __init__(self, finder: Finder, folder: Path) -> None:
        self._folder = folder
        self.kit: Kit | None = None
        self.contents: Contents | None = None
        self.round = Round(questions=[], refusals=[], to_rule_on=0)
        self.problem: str | None = None
        """Why the files cannot be read at all."""
        if not any(map(holds_tables, folder.iterdir())):
            return
        try:
            self.kit, self.contents = finder.contents(folder)
            self.round = survey(self.kit, self.contents)
        except InputError as error:
            self.problem = str(error)

    @cached_property
    def first_rows(self) -> list[FirstRows]:
        if not self.contents:
            return []
        tables = []
        for table in self.contents.tables.tables:
            understood = Understood(self.contents, table)
            rows = list(islice(understood.rows(), ROWS_SHOWN))
            if rows:
                meanings = [about(table, column) for column in understood.columns]
                tables.append(FirstRows(table.name, meanings, rows))
        return tables

    @cached_property
    def pictures(self) -> dict[str, tuple[bytes, str]]:
        return embedded_pictures(path for path in self._folder.rglob("*") if path.is_file())

    def picture_named_by(self, text: str) -> str | None:
        """Gives the digest of the picture that a leftover's text is about, if there is one.

        Such a text ends in the digest, in square brackets.
        """
        digest = text.removesuffix("]")[-DIGEST_LENGTH:]
        return digest if text.endswith("]") and digest in self.pictures else None
