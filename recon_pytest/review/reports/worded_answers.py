"""Puts the answers in recon.toml into words that an auditor can read."""

from typing import NamedTuple

from ...core.text import for_people
from ...read.bundles.contents import Contents
from ...read.bundles.headers import IGNORE
from ...read.bundles.tables import NOTE, Table
from ...read.questions.of_tables import about
from ...read.questions.question import Keys
from ...read.questions.signatures import stated

_VALUES_FOR_EVERY_ROW = ("constants", "every_file", "one_file")
_MARKS = {IGNORE: "Harmless", NOTE: "A note, which must be read"}


class WordedAnswer(NamedTuple):
    """One answer about the files."""

    kind: str
    """The kind of thing that the answer is about."""
    thing: str
    meaning: str


def worded_answers(contents: Contents) -> list[WordedAnswer]:
    return [_worded(contents, keys, answer) for keys, answer in stated(contents.settings)]


def _worded(contents: Contents, keys: Keys, answer: str) -> WordedAnswer:
    setting, *names = keys
    if setting == "headings":
        table_name, heading = names
        meaning = _column_in_words(contents, table_name, answer)
        return WordedAnswer(f"A heading or label in the {table_name}", heading, meaning)
    if setting in _VALUES_FOR_EVERY_ROW:
        where, column = names
        thing = _column_in_words(contents, where, column)
        return WordedAnswer(f"Given for every row of {for_people(where)}", thing, answer)

    thing = for_people(" / ".join(names))
    if setting == "leftovers":
        if any(names[0] in document.offered_tables for document in contents.documents):
            meaning = "Not read" if answer == IGNORE else f"Read as {answer}"
            return WordedAnswer("A table in a PDF", thing, meaning)
        return WordedAnswer("A file, or other text", thing, _MARKS.get(answer, answer))
    if setting == "values":
        return WordedAnswer("A code in a column", thing, answer)
    return WordedAnswer(setting.replace("_", " ").capitalize(), thing, answer)


def _column_in_words(contents: Contents, table_name: str, column: str) -> str:
    """Says what a column holds. If no table has that name, any table with the column serves."""
    if column == IGNORE:
        return "Never read, whatever it says"
    having: list[Table] = [table for table in contents.tables.tables if column in table.columns]
    if not having:
        return column
    named = [table for table in having if table.name == table_name]
    words = about((named or having)[0], column)
    return words[:1].upper() + words[1:]
