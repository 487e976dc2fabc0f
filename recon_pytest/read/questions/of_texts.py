"""The questions about words that are no value: titles, footnotes, remarks and other files."""

import shlex
from collections.abc import Iterator, Mapping

from ...core.text import excerpt, without_digest
from ..bundles.contents import Contents
from ..bundles.headers import IGNORE
from ..bundles.marks import NAME, LooseText
from ..bundles.rows import Segment
from ..bundles.scopes import scopes_of
from ..bundles.strays import Stray
from ..bundles.tables import NOTE
from ..containers.sheets import WHOLE_SHEET
from .of_tables import (
    AS_A_NOTE,
    EVEN_A_WARNING,
    MOST_VALUES_OFFERED,
    USUAL,
    TableQuestions,
    about,
    vouching_for,
)
from .proposals import could_be
from .question import Keys, Option, Question

TEXTS = "Titles and other text"
REMARKS = "Remarks in cells"
FILES = "Other files"
_AS_NOTE = Option(NOTE, f"it may matter, so it is {AS_A_NOTE}")


class TextQuestions:
    """Asks about the texts of a bundle that are not the values of its tables."""

    def __init__(self, contents: Contents, of_tables: TableQuestions) -> None:
        self.contents = contents
        self.marks = contents.marks
        self.of_tables = of_tables
        self._table_under: dict[LooseText, Segment] = {}
        """The table that each title stands above."""
        for segment in contents.segments:
            self._table_under |= dict.fromkeys(segment.titles, segment)

    def _question(
        self, loose: LooseText, topic: str, asked: str, options: list[Option]
    ) -> Question:
        answer = self.marks.of_text(loose) or ""
        return Question(
            ("leftovers", self.marks.key_of_text(loose) or loose.key),
            topic,
            excerpt(without_digest(loose.text), 60) or loose.label,
            asked,
            shown_text=without_digest(loose.text),
            place=loose.place,
            options=options,
            answer=answer,
            is_open=not answer,
        )

    def of_text(self, loose: LooseText) -> Question:
        segment = self._table_under.get(loose)
        if segment and loose.is_column and not self.marks.of_text(loose):
            return self._of_label(segment, loose)
        if segment and loose.is_a_title:
            return self._of_title(segment, loose)
        if loose.is_unread:
            ignore = Option(IGNORE, "I have looked at it, and it has no bearing")
            asked = f"This {loose.label} cannot be read. Does it matter?"
            return self._question(loose, TEXTS, asked, [ignore])
        ignore = Option(IGNORE, "it has no bearing on any decision")
        asked = f"No table accounts for this ({loose.label}). Does it matter?"
        return self._question(loose, TEXTS, asked, [ignore, _AS_NOTE])

    def of_titles_and_pictures(self, segment: Segment) -> Iterator[Question]:
        """Ask about the titles and pictures of a sheet whose columns are not yet known."""
        for title in segment.titles:
            if title.is_column:  # It is a label, which `of_labels` asks about.
                continue
            is_understood = self.contents.scopes.title(title)
            if not is_understood:
                yield self._of_title(segment, title)
        sheet = segment.sheet
        for mark in sheet.marks.get(WHOLE_SHEET, ()):
            yield self.of_text(LooseText(mark.label, mark.text, sheet.label, mark.is_unread))

    def of_labels(self, segment: Segment) -> Iterator[Question]:
        """Ask about the labels above a table that lacks a column, since one of them may give it."""
        for title in segment.titles:
            if title.is_column and not self.marks.of_text(title):
                yield self._of_label(segment, title)

    def _of_title(self, segment: Segment, loose: LooseText) -> Question:
        """Ask whether a title matters, or limits its table to one scope, such as a market."""
        table = segment.table
        meaning = (
            "they are only a title (also in later files, where only its numbers or dates differ)"
        )
        if self.contents.scopes.is_unscoped(segment):
            meaning += ", and the table applies to everything"
        options = [Option(IGNORE, meaning), _AS_NOTE]
        values_in_title = self.contents.scopes.reading(loose).named
        for column in scopes_of(self.contents.tables):
            if column not in table.columns or not segment.has_blanks(column):
                continue
            for value in self.of_tables.values(column)[:MOST_VALUES_OFFERED]:
                answer = f"{column}={shlex.quote(value)}"
                meaning = f"the table is only for {value}"
                if (column, value) in values_in_title:
                    options.insert(0, Option(answer, meaning))
                else:
                    options.append(Option(answer, meaning, is_rare=not table.is_shared))
        where = "above a table"
        if loose.label == NAME:
            where = "in the name of a file or sheet"
        elif loose.text in segment.sheet.printed:
            where = "in a printed page's header or footer"
        question = self._question(loose, TEXTS, f"Do these words {where} matter?", options)
        scopes = [column for column in scopes_of(self.contents.tables) if column in table.columns]
        example = next(iter(scopes), table.required[0])
        question.typed = f"what the table is for, as in {example}=NAME"
        return question

    def of_outdated_title(self, loose: LooseText) -> Question:
        asked = "This title may be for another period than the packets. Does its table apply?"
        question = self._question(loose, TEXTS, asked, [Option(IGNORE, "it applies"), _AS_NOTE])
        question.typed = "when it applies, such as from='Fall 2025' until='Summer 2026'"
        return question

    def _of_label(self, segment: Segment, loose: LooseText) -> Question:
        """Ask which column, if any, a label such as `Grower: Ardmere` gives for every row."""
        table = segment.table
        value = loose.text.removeprefix(f"{loose.column}: ")
        usual: dict[Keys, str] = {("leftovers", loose.key): IGNORE}
        options = [
            Option(IGNORE, f"skip the text after this label, {EVEN_A_WARNING}"),
            Option(USUAL, vouching_for([value]), usual),
        ]
        unstated_details = {slot.heading for slot in table.details} - segment.header.given
        for column in table.columns:
            fits = could_be(table.slot_of.get(column), value)
            if column == NOTE:
                options.append(_AS_NOTE)
            elif fits and column in segment.header.lacking:
                options.insert(0, Option(column, about(table, column)))
            else:
                is_likely = fits and column in unstated_details
                options.append(Option(column, about(table, column), is_rare=not is_likely))
        return Question(
            ("headings", table.name, loose.column),
            TEXTS,
            loose.column,
            f'What does the label "{loose.column}" give?',
            shown_text=loose.text,
            place=loose.place,
            options=options,
            is_open=True,
        )

    def of_remark(self, loose: LooseText) -> Question:
        """Ask about a remark that is attached to a name, or about a row's colour or empty cell."""
        if not loose.column:
            ignore = Option(IGNORE, "it has no bearing, here or in later files")
            asked = f"Does this {loose.label} matter?"
            return self._question(loose, REMARKS, asked, [ignore, _AS_NOTE])
        whole_column: dict[Keys, str] = {("leftovers", f"{loose.label}: *"): IGNORE}
        options = [
            Option(IGNORE, "these words are only part of the name"),
            _AS_NOTE,
            Option("column", f"words in the {loose.column} are never read", whole_column),
        ]
        for code, meaning in self._codes_of(loose.column).items():
            writes: dict[Keys, str] = {("values", loose.column, loose.text): code}
            options.insert(1, Option(code, meaning, writes))
        asked = f'Does "{loose.gist}" in the {loose.column} matter?'
        return self._question(loose, REMARKS, asked, options)

    def _codes_of(self, column: str) -> Mapping[str, str]:
        """Return the kit's codes for the values of a column, each with its meaning."""
        for table in self.contents.tables.tables:
            slot = table.slot_of.get(column)
            if slot and slot.column.coded:
                return slot.column.coded
        return {}

    def of_stray(self, stray: Stray) -> Iterator[Question]:
        """Ask about a file or sheet that holds no table and, if it is a note, its unread parts."""
        if not stray.parts:
            return
        if stray.sheet:
            question = self.of_tables.of_sheet(stray.sheet, FILES)
        else:
            key = self.marks.key_for(stray.key, stray.name) or stray.key
            answer = self.marks.of(key) or ""
            question = Question(
                ("leftovers", key),
                FILES,
                stray.name,
                f"Does {stray.name} matter?",
                shown_text=without_digest(stray.parts[0].text),
                place=stray.name,
                options=[Option(IGNORE, "it has no bearing on any decision"), _AS_NOTE],
                answer=answer,
                is_open=not answer,
            )
        # If the file is a note, each picture or attachment after its text needs a question too.
        if any(part.is_unread for part in stray.parts[1:]):
            question.trial = NOTE
        yield question
        for part in stray.parts:
            if part.is_unread and question.answer == NOTE:
                yield self.of_text(part)
