"""The questions about a sheet: which table it is, what its columns are, and what it lacks."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache, partial
from itertools import islice

from ...core.cells import can_read
from ...core.slots import Slot
from ...core.text import excerpt
from ...core.values import squashed
from ..bundles.contents import Contents
from ..bundles.headers import IGNORE
from ..bundles.leftovers import unknown_cell
from ..bundles.marks import kind_of, shape_of
from ..bundles.rows import Segment
from ..bundles.tables import DETAILS, NOTE, PREFIX, Table
from ..bundles.wording import wording
from ..containers.sheets import Sheet, joined, shown
from .proposals import Proposal, Proposer, written
from .question import Keys, Option, Question

SAMPLES, LINES_SHOWN, MOST_USUAL = 4, 5, 8
USUAL = "usual"
TRIAL_NAME = "not known yet"
AS_A_NOTE = "a note, which a person or a qualified model must read"
_TRIALS: dict[object, str] = {int: "1", Decimal: "1", bool: "yes"}


def about(table: Table, column: str) -> str:
    """What one of the kit's columns holds, in plain words."""
    if column == NOTE:
        return f"each cell is {AS_A_NOTE}"
    if column.endswith(PREFIX):
        return f"the first part of the {column.removesuffix(PREFIX)}"
    if slot := table.slot_of.get(column):
        return slot.column.about or slot.description or f"the {column.replace('_', ' ')}"
    return table.key_about or f"the {column}'s id"


def topic_of(segment: Segment) -> str:
    return f"{segment.sheet.label}, read as {segment.table.name}"


class TableQuestions:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.tables = contents, contents.tables
        self._strays = {stray.sheet for stray in contents.strays}
        self.values = cache(self._values)
        self._squashed = cache(lambda column: set(map(squashed, self.values(column))))
        self._proposer = cache(lambda segment: Proposer(segment, self._squashed))
        self._proposals = cache(lambda segment: self._proposer(segment).proposals())

    def _values(self, column: str) -> list[str]:
        """All that the bundle's tables have in a column."""
        return sorted(set().union(*(segment.values(column) for segment in self.contents.segments)))

    # Sheets

    def unfinished(self) -> list[Segment]:
        """The sheets that are no table as they stand, each read as the one that it is nearest."""
        contents, main = self.contents, self.tables.main
        segments = [contents.segment_as_it_stands(*pair) for pair in contents.headless]
        sheets = [stray.sheet for stray in contents.strays if stray.sheet]
        nearest = {sheet: self._nearest(sheet) for sheet in sheets if not contents.mark_of(sheet)}
        read = [*contents.segments, *segments, *filter(None, nearest.values())]
        if nearest and not any(s.table is main or s.table.form.opens_packets for s in read):
            as_main = (contents.segment_as_it_stands(sheet, main) for sheet in nearest)
            likeliest = max(as_main, key=self._fit)
            nearest[likeliest.sheet] = likeliest
        return [*segments, *filter(None, nearest.values())]

    def _nearest(self, sheet: Sheet) -> Segment | None:
        """Less will do for a table that the bundle still lacks."""
        present = {segment.table for segment in self.contents.segments}
        readings = []
        for table in self.tables.tables:
            segment = self.contents.segment_as_it_stands(sheet, table)
            is_vague = table.name in (DETAILS, "notes") or len(table.required) < 2
            least = 2 if table in present else 1
            if segment.lines and not is_vague and self._fit(segment) >= least:
                readings.append(segment)
        return max(readings, key=self._fit, default=None)

    def _fit(self, segment: Segment) -> float:
        """About how many of a sheet's columns are the table's, less those that it would lack."""
        offered = {proposal.answer.split()[0] for proposal in self._proposals(segment).values()}
        missing = self._unproposed(segment)
        is_named = self.contents.table_named(segment.sheet.name or segment.sheet.path.stem)
        bonus = 2 if is_named is segment.table else 0
        return segment.header.recognised + 0.6 * len(offered) - 1.5 * len(missing) + bonus

    def has_every_proposal(self, segment: Segment) -> bool:
        """Whether the proposals would make a whole table of it."""
        return not self._unproposed(segment)

    def _unproposed(self, segment: Segment) -> set[str]:
        """The columns that a table lacks, and that none of its own is proposed for."""
        lacking = set(segment.header.lacking)
        for proposal in self._proposals(segment).values():
            lacking -= proposal.columns
        return lacking

    def of_sheet(self, sheet: Sheet, topic: str, table: Table | None = None) -> Question:
        """`table` is the one that it is read as, or that it is nearest."""
        answered = self.contents.key_of(sheet)
        # Which table it is holds for its kind. To pass it over holds only while it says the same.
        as_table: Keys = ("leftovers", answered or kind_of(sheet))
        as_text: Keys = ("leftovers", answered or shape_of(sheet))
        options = []
        for other in self.tables.tables:
            meaning = f"a table with {', '.join(other.required)}"
            is_rare = table is not None and other is not table
            options.append(Option(other.name, meaning, {as_table: other.name}, is_rare))
        options += [
            Option(IGNORE, "it has no bearing on any decision", {as_text: IGNORE}),
            Option(NOTE, f"it is {AS_A_NOTE}", {as_text: NOTE}),
        ]
        lines = filter(None, (joined(cells) for _, cells in sheet.lines))
        question = Question(
            as_table if table else as_text,
            topic,
            sheet.label,
            f"What does {sheet.label} hold?",
            thing="\n".join(excerpt(line, 300) for line in islice(lines, LINES_SHOWN)),
            options=options,
        )
        if table and sheet not in self._strays:
            question.answer = table.name
        else:
            question.answer = self.contents.mark_of(sheet) or ""
            question.is_open = not question.answer
            question.proposal = table.name if table else None
        if table is None:
            question.thing = "\n".join(filter(None, (joined(cells) for _, cells in sheet.lines)))
        return question

    # Columns

    def of_table(self, segment: Segment) -> Iterator[Question]:
        question = self.of_sheet(segment.sheet, topic_of(segment), segment.table)
        question.is_sure = segment.table is self.tables.main or self._fit(segment) >= 2
        yield question
        proposals = self._proposals(segment)
        # A needed column comes first, since the questions after it depend on it.
        for position in sorted(
            range(len(segment.header.headings)), key=lambda n: n not in proposals
        ):
            question = self._of_column(segment, position, proposals.get(position))
            if question.thing or question.answer:
                yield question
        unproposed = self._unproposed(segment)
        in_columns = {column.name for column in segment.header.columns.values()}
        unconfirmed = segment.unconfirmed()
        for column in unconfirmed:
            yield self._of_proposed_constant(segment, column)
        for column in [self.tables.key, *segment.table.slot_of]:
            if column in unconfirmed:
                continue
            is_given = column in segment.header.given and column not in segment.header.assumed
            if column in segment.table.columns and column not in in_columns and not is_given:
                question = self.of_constant(segment, column)
                question.is_open = column in unproposed
                yield question

    def _of_column(self, segment: Segment, position: int, proposal: Proposal | None) -> Question:
        header, table = segment.header, segment.table
        heading = header.headings[position]
        is_unknown = position in segment.unknown
        lines = segment.lines if is_unknown else segment.lines[:100]
        texts = [
            text for text in dict.fromkeys(shown(cells[position]) for _, cells in lines) if text
        ]
        unaccepted = [text for text in texts if is_unknown and not self._is_usual(heading, text)]
        samples = unaccepted or texts
        thing = "; ".join(excerpt(text, 80) for text in samples[:SAMPLES])
        question = Question(
            ("headings", table.name, heading),
            topic_of(segment),
            heading,
            f'What is the column "{heading}"?',
            thing=f"{thing}; and {len(samples) - SAMPLES} more" if samples[SAMPLES:] else thing,
            options=self._column_options(segment, position, unaccepted),
            typed="a meaning, such as limit market=EU",
            is_open=bool(unaccepted),
            is_a_column=True,
        )
        if column := header.columns.get(header.parts.get(position, position)):
            question.answer = written(column.name, column.fixed)
        elif position in header.ignored:
            question.answer = IGNORE
        elif texts and is_unknown and not unaccepted:
            question.answer = USUAL
        elif proposal:
            question.proposal, question.is_sure = proposal
        for value in filter(None, (question.answer, question.proposal)):
            others = [option for option in question.options if option.value != value]
            meaning = question.meaning_of(value) or self._wide_meaning(table, value)
            question.options = [Option(value, meaning), *others]
        return question

    def _wide_meaning(self, table: Table, value: str) -> str:
        column, _, fixed = value.partition(" ")
        if column == USUAL:
            return "it says only what has been accepted"
        return f"{about(table, column)}, for {fixed.replace('=', ' ')}"

    def _is_usual(self, heading: str, text: str) -> bool:
        return self.contents.marks.of_text(unknown_cell(heading, text)) in (IGNORE, NOTE)

    def _column_options(self, segment: Segment, position: int, texts: list[str]) -> list[Option]:
        """`texts` are the column's values that no one has accepted."""
        header, table = segment.header, segment.table
        heading = header.headings[position]
        options = [Option(IGNORE, "nothing in it could ever matter, whatever it says")]
        by_words = {wording(text): text for text in texts}
        if 0 < len(by_words) <= MOST_USUAL and any(re.search(r"\w\w", key) for key in by_words):
            keys = (("leftovers", unknown_cell(heading, text).key) for text in by_words.values())
            listed = "; ".join(excerpt(text, 40) for text in by_words.values())
            meaning = f"accept what it says now ({listed}), and ask if it says anything else"
            options.append(Option(USUAL, meaning, dict.fromkeys(keys, IGNORE)))
        options.append(Option(NOTE, about(table, NOTE)))
        proposer = self._proposer(segment)
        proposals = self._proposals(segment).values()
        in_doubt = set(header.lacking) - {answer for answer, is_sure in proposals if is_sure}
        for column in table.columns:
            if column != NOTE:
                is_needed = column in in_doubt and proposer.fits(position, column)
                option = Option(column, about(table, column), is_rare=not is_needed)
                options.insert(0 if is_needed else len(options), option)
        bare_heading, _ = header.vocabulary.split_unit(heading)
        if table.form.wide and (wide := table.form.wide(bare_heading)):
            fixed = [(name, value) for name, value in wide.items() if name != "column"]
            value = written(wide["column"], fixed)
            options.append(Option(value, self._wide_meaning(table, value), is_rare=True))
        return options

    # Values that no column gives

    def of_constant(self, segment: Segment, column: str) -> Question:
        """A crop or a date is true of one file only, so the next file is asked about again."""
        table, sheet = segment.table, segment.sheet
        slot = table.slot_of.get(column)
        if column in self.contents.settings.every_file.get(table.name, {}):
            keys, scope = ("every_file", table.name, column), "It holds for later files too."
        elif table.is_lasting(column):
            keys, scope = ("constants", table.name, column), "It holds for later files too."
        else:
            keys, scope = ("one_file", sheet.identity, column), "It holds for this file only."
        is_a_scope = slot is not None and slot.column.scope and not slot.choices
        offered = self.values(column)[:20] if is_a_scope else slot.choices if slot else ()
        question = Question(
            keys,
            topic_of(segment),
            column,
            f"No column is known to give {about(table, column)}. What is it for every row? {scope}",
            options=[Option(value) for value in offered],
            typed="" if slot and slot.choices else about(table, column),
            reads=partial(can_read, slot) if slot else None,
            trial=next(iter(offered), None) or _trial(slot),
        )
        if column in segment.header.assumed:
            question.answer = shown(segment.header.constants[column])
        return question

    def _of_proposed_constant(self, segment: Segment, column: str) -> Question:
        """Asks whether a value under [constants] is true of this file, or even of every file."""
        question = self.of_constant(segment, column)
        value = shown(segment.header.constants[column])
        for_every_file: Keys = ("every_file", segment.table.name, column)
        others = [option for option in question.options if option.value != value]
        question.options = [
            Option(value, "recon.toml has this value, perhaps from an earlier file"),
            *others,
            Option(
                f"always {value}", "it is true of every later file too", {for_every_file: value}
            ),
        ]
        question.proposal = value
        question.answer = ""
        question.is_open = True
        return question


def _trial(slot: Slot | None) -> str:
    if slot is None:
        return TRIAL_NAME
    if slot.type is date:
        return str(date.today())
    return next(iter(slot.column.examples), None) or _TRIALS.get(slot.type, TRIAL_NAME)
