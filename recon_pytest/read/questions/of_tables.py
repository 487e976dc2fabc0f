"""The questions about a sheet: which table it is, what its columns are, and what it lacks."""

import re
from collections.abc import Iterable, Iterator, Sequence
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
from ..containers.sheets import Sheet, SheetLine, joined, shown
from .proposals import Proposal, Proposer, written
from .question import Keys, Option, Question

SAMPLES = 4
"""How many of a column's values a question shows."""
LINES_SHOWN = 5
LINES_SAMPLED = 100
"""How many of a table's first lines are searched for samples of a known column."""
MOST_VALUES_OFFERED = 20
"""How many of the bundle's markets, crops or the like a question offers as answers."""
MOST_USUAL = 8
"""The most distinct wordings that a person may accept with the answer `usual`."""
GOOD_FIT = 2
"""The score at which a sheet is confidently read as a table. Each known heading scores 1."""
WEAK_FIT = 1
"""The score that is enough to suggest a table that the bundle still lacks."""
USUAL = "usual"
"""The answer that accepts a column's present values as harmless, and no others."""
TRIAL_NAME = "not known yet"
"""A made-up value, which is tried only to find the questions that would follow."""
AS_A_NOTE = "a note, which must be read before anything that it concerns can pass"
EVEN_A_WARNING = "now and in later files, even if it has a warning"
_TRIALS: dict[object, str] = {int: "1", Decimal: "1", bool: "yes"}


def about(table: Table, column: str) -> str:
    """Say in plain words what one of the kit's columns holds."""
    if column == NOTE:
        return f"each cell is {AS_A_NOTE}"
    if column.endswith(PREFIX):
        return f"the first part of the {column.removesuffix(PREFIX)}"
    return table.about(column)


def vouching_for(texts: Iterable[str], *, with_any_numbers: bool = False) -> str:
    """Explain the answer `usual`. The texts are quoted in full, since any may end in a warning."""
    listed = ", ".join(f'"{text}"' for text in texts)
    if with_any_numbers:
        listed += ", and the same words with other numbers"
    return f"each of these is harmless: {listed}. If anything else appears here, ask me again"


def topic_of(segment: Segment) -> str:
    return f"{segment.sheet.label}, read as {segment.table.name}"


class TableQuestions:
    """Asks about a bundle's sheets and columns, as it is read with one set of answers."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.tables = contents.tables
        self._strays = set(contents.stray_sheets())
        self.values = cache(self._values)
        self._squashed = cache(lambda column: set(map(squashed, self.values(column))))
        self._proposer = cache(lambda segment: Proposer(segment, self._squashed))
        self._proposals = cache(lambda segment: self._proposer(segment).proposals())

    def _values(self, column: str) -> list[str]:
        """Return the distinct values that all the bundle's tables have in a column."""
        values = set()
        for segment in self.contents.segments:
            values |= segment.values(column)
        return sorted(values)

    # Sheets

    def unfinished(self) -> list[Segment]:
        """Return the sheets that lack a needed column, each read as the table it is most like."""
        contents = self.contents
        main = self.tables.main
        # These sheets are named for a table, but lack its header.
        headless = [
            contents.segment_as_it_stands(sheet, table) for sheet, table in contents.headless
        ]
        # Each sheet that no one has explained is read as its nearest table, if it has any.
        nearest: dict[Sheet, Segment | None] = {}
        for sheet in contents.stray_sheets():
            if not contents.mark_of(sheet):
                nearest[sheet] = self._nearest(sheet)
        segments = [*contents.segments, *headless, *filter(None, nearest.values())]
        tables = {segment.table for segment in segments}
        has_packets = main in tables or any(table.form.opens_packets for table in tables)
        if nearest and not has_packets:
            # Some sheet must be the main table, so take the best fit, however poor it is.
            as_main = [contents.segment_as_it_stands(sheet, main) for sheet in nearest]
            likeliest = max(as_main, key=self._fit)
            nearest[likeliest.sheet] = likeliest
        return [*headless, *filter(None, nearest.values())]

    def _nearest(self, sheet: Sheet) -> Segment | None:
        """Read a sheet as the table that fits it best, if any fits well enough."""
        present = {segment.table for segment in self.contents.segments}
        fitting = []
        for table in self.tables.tables:
            fits_any_sheet = table.name in (DETAILS, "notes") or len(table.required) < 2
            if fits_any_sheet:
                continue
            segment = self.contents.segment_as_it_stands(sheet, table)
            least = GOOD_FIT if table in present else WEAK_FIT
            if segment.lines and self._fit(segment) >= least:
                fitting.append(segment)
        return max(fitting, key=self._fit, default=None)

    def _fit(self, segment: Segment) -> float:
        """Score how well a sheet fits the table that it is read as.

        A known heading counts 1, and a proposed one less. A required column that is missing counts
        against the table, and a sheet that is named for the table counts for it.
        """
        proposed = {proposal.main_column for proposal in self._proposals(segment).values()}
        missing = self._unproposed(segment)
        fit = segment.header.recognised + 0.6 * len(proposed) - 1.5 * len(missing)
        name = segment.sheet.name or segment.sheet.path.stem
        if self.contents.table_named(name) is segment.table:
            fit += 2
        return fit

    def has_every_proposal(self, segment: Segment) -> bool:
        """Return whether some heading is proposed for every column that the table lacks."""
        return not self._unproposed(segment)

    def _unproposed(self, segment: Segment) -> set[str]:
        """Return the columns that a table lacks, and for which no heading is proposed."""
        lacking = set(segment.header.lacking)
        for proposal in self._proposals(segment).values():
            lacking -= proposal.columns
        return lacking

    def of_sheet(self, sheet: Sheet, topic: str, table: Table | None = None) -> Question:
        """Ask what a sheet holds. `table` is what it is read as, or is nearest to."""
        saved_key = self.contents.key_of(sheet)
        # An answer that names a table covers every sheet with this name and these headings. The
        # answer `ignore` or `note` covers a sheet only while its other text is the same too.
        as_table: Keys = ("leftovers", saved_key or kind_of(sheet))
        as_text: Keys = ("leftovers", saved_key or shape_of(sheet))
        options = []
        for other in self.tables.tables:
            meaning = f"a table with {', '.join(other.required)}"
            is_rare = table is not None and other is not table
            options.append(Option(other.name, meaning, {as_table: other.name}, is_rare))
        options += [
            Option(IGNORE, "it has no bearing on any decision", {as_text: IGNORE}),
            Option(NOTE, f"it is {AS_A_NOTE}", {as_text: NOTE}),
        ]
        lines: Iterable[str] = filter(None, (joined(cells) for _, cells in sheet.lines))
        if table:  # A few lines are enough to confirm a table. Any other sheet is shown whole.
            lines = [excerpt(line, 300) for line in islice(lines, LINES_SHOWN)]
        question = Question(
            as_table if table else as_text,
            topic,
            sheet.label,
            f"What does {sheet.label} hold?",
            shown_text="\n".join(lines),
            options=options,
        )
        if table and sheet not in self._strays:
            question.answer = table.name
        else:
            question.answer = self.contents.mark_of(sheet) or ""
            question.is_open = not question.answer
            question.proposal = table.name if table else None
        return question

    # Columns

    def of_table(self, segment: Segment) -> Iterator[Question]:
        """Ask which table a sheet is, what each column is, and then for the values it lacks."""
        question = self.of_sheet(segment.sheet, topic_of(segment), segment.table)
        question.is_sure = segment.table is self.tables.main or self._fit(segment) >= GOOD_FIT
        yield question
        proposals = self._proposals(segment)
        # A column with a proposal comes first, since the questions after it depend on it.
        positions = range(len(segment.header.headings))
        for position in sorted(positions, key=lambda position: position not in proposals):
            question = self._of_column(segment, position, proposals.get(position))
            if question.shown_text or question.answer:
                yield question
        yield from self._of_constants(segment)

    def _of_constants(self, segment: Segment) -> Iterator[Question]:
        """Ask for each value that the sheet does not state. Only a needed one is left open."""
        header = segment.header
        unconfirmed = segment.unconfirmed()
        for column in unconfirmed:
            yield self._of_proposed_constant(segment, column)
        # The sheet itself states what recon.toml does not give. It also states each column that
        # has a heading, even if recon.toml has a value for that column too.
        stated = header.given - header.assumed.keys()
        stated.update(column.name for column in header.columns.values())
        unproposed = self._unproposed(segment)
        for column in [self.tables.key, *segment.table.slot_of]:
            if column in segment.table.columns and column not in (*stated, *unconfirmed):
                question = self.of_constant(segment, column)
                question.is_open = column in unproposed
                yield question

    def _of_column(self, segment: Segment, position: int, proposal: Proposal | None) -> Question:
        header = segment.header
        heading = header.headings[position]
        is_unknown = position in segment.unknown
        if is_unknown:
            texts = _texts_at(position, segment.lines)
            unaccepted = [text for text in texts if not self._is_answered(heading, text)]
        else:
            texts = _texts_at(position, segment.lines[:LINES_SAMPLED])
            unaccepted = []
        question = Question(
            ("headings", segment.table.name, heading),
            topic_of(segment),
            heading,
            f'What is the column "{heading}"?',
            shown_text=_some_of(unaccepted or texts),
            options=self._column_options(segment, position, unaccepted),
            typed=self._what_may_be_typed(segment.table),
            is_open=bool(unaccepted),
            is_a_column=True,
        )
        # A value that is split over several columns has its meaning under the first of them.
        first_part = header.parts.get(position, position)
        if column := header.columns.get(first_part):
            question.answer = written(column.name, column.fixed)
        elif position in header.ignored:
            question.answer = IGNORE
        elif texts and is_unknown and not unaccepted:
            question.answer = USUAL
        elif proposal and not proposal.is_one_of_several:
            question.proposal = proposal.answer
            question.is_sure = proposal.is_sure
        self._offer_likeliest_first(question, segment.table)
        return question

    def _offer_likeliest_first(self, question: Question, table: Table) -> None:
        """Make a column's present answer, or else its proposal, the first of the options."""
        likeliest = question.answer or question.proposal
        if not likeliest:
            return
        meaning = question.meaning_of(likeliest)
        if not meaning and likeliest == USUAL:
            meaning = "it says only what has been accepted"
        elif not meaning:
            meaning = _wide_meaning(table, likeliest)
        question.put_first(Option(likeliest, meaning))

    def _what_may_be_typed(self, table: Table) -> str:
        """Describe what a person may type as the meaning of one of this table's headings.

        A heading may give both a column and another column's value, as `Lunch claimed` does.
        """
        amounts = table.having(lambda slot: slot.column.unit or slot.column.summed)
        for slot in table.slots:
            examples = self._likely_values(slot)
            if amounts and examples:
                example = written(amounts[0], [(slot.heading, next(iter(examples)))])
                return f"a meaning, such as {example}"
        return "the name of one of the table's columns"

    def _is_answered(self, heading: str, text: str) -> bool:
        """Return whether a person has already said what to do with this text in this column."""
        return self.contents.marks.of_text(unknown_cell(heading, text)) in (IGNORE, NOTE)

    def _column_options(self, segment: Segment, position: int, texts: list[str]) -> list[Option]:
        """List what a column may be. `texts` are its values that no one has accepted."""
        header = segment.header
        table = segment.table
        heading = header.headings[position]
        options = [Option(IGNORE, f"skip this column, {EVEN_A_WARNING}")]
        if usual := _as_usual(heading, texts):
            options.append(usual)
        options.append(Option(NOTE, about(table, NOTE)))

        likely = self._likely_columns(segment, position)
        options = [*(Option(column, about(table, column)) for column in likely), *options]
        for column in table.columns:
            if column not in (NOTE, *likely):
                options.append(Option(column, about(table, column), is_rare=True))

        bare_heading, _ = header.vocabulary.split_unit(heading)
        if table.form.wide and (wide := table.form.wide(bare_heading)):
            fixed = [(name, value) for name, value in wide.items() if name != "column"]
            value = written(wide["column"], fixed)
            options.append(Option(value, _wide_meaning(table, value), is_rare=True))
        return options

    def _likely_columns(self, segment: Segment, position: int) -> list[str]:
        """Return the unassigned columns that fit this column's values, required ones first."""
        header = segment.header
        proposer = self._proposer(segment)
        proposals = {}
        for proposed_at, proposal in self._proposals(segment).items():
            if not proposal.is_one_of_several:
                proposals[proposed_at] = proposal
        settled = {proposal.answer for proposal in proposals.values() if proposal.is_sure}
        candidates = [column for column in header.lacking if column not in settled]

        # An unknown column that has values but no proposal may also be an optional column.
        if position in proposer.samples and position not in proposals:
            taken = {NOTE, *header.given, *header.lacking}
            taken.update(proposal.answer for proposal in proposals.values())
            optional = [column for column in segment.table.slot_of if column not in taken]
            likeness = partial(proposer.likeness_of_heading, position)
            candidates += sorted(optional, key=likeness, reverse=True)
        return [column for column in candidates if proposer.fits(position, column)]

    # Values that no column gives

    def of_constant(self, segment: Segment, column: str) -> Question:
        """Ask for a value that no column gives. A crop or a date holds for one file only."""
        table = segment.table
        scope = "It holds for later files too."
        if column in self.contents.settings.every_file.get(table.name, {}):
            keys = ("every_file", table.name, column)
        elif table.is_lasting(column):
            keys = ("constants", table.name, column)
        else:
            keys = ("one_file", segment.sheet.identity, column)
            scope = "It holds for this file only."
        slot = table.slot_of.get(column)
        offered = self._likely_values(slot) if slot else []
        question = Question(
            keys,
            topic_of(segment),
            column,
            f"If no column gives {about(table, column)}, what is it for every row? {scope}",
            options=[Option(value) for value in offered],
            typed="" if slot and slot.choices else about(table, column),
            reads=partial(can_read, slot) if slot else None,
            trial=offered[0] if offered else _trial(slot),
        )
        if column in segment.header.assumed:
            question.answer = shown(segment.header.constants[column])
        return question

    def _likely_values(self, slot: Slot) -> Sequence[str]:
        """Return a column's choices or, for a market or the like, the values in the bundle."""
        if slot.column.scope and not slot.choices:
            return self.values(slot.heading)[:MOST_VALUES_OFFERED]
        return slot.choices

    def _of_proposed_constant(self, segment: Segment, column: str) -> Question:
        """Ask whether a value under [constants] is true of this file, or even of every file."""
        question = self.of_constant(segment, column)
        value = shown(segment.header.constants[column])
        for_every_file: Keys = ("every_file", segment.table.name, column)
        question.put_first(
            Option(value, "this value was given before, perhaps for an earlier file")
        )
        question.options = [
            *question.options,
            Option(
                f"always {value}", "it is true of every later file too", {for_every_file: value}
            ),
        ]
        question.proposal = value
        question.answer = ""
        question.is_open = True
        return question


def _wide_meaning(table: Table, answer: str) -> str:
    """Explain an answer that gives a column and a fixed value, such as `claimed meal=lunch`."""
    column, _, fixed = answer.partition(" ")
    return f"{about(table, column)}, for {fixed.replace('=', ' ')}"


def _texts_at(position: int, lines: Sequence[SheetLine]) -> list[str]:
    """Return the distinct texts of a column, in their order."""
    texts = dict.fromkeys(shown(cells[position]) for _, cells in lines)
    return list(filter(None, texts))


def _some_of(texts: list[str]) -> str:
    shown_texts = [excerpt(text, 80) for text in texts[:SAMPLES]]
    if len(texts) > SAMPLES:
        shown_texts.append(f"and {len(texts) - SAMPLES} more")
    return "; ".join(shown_texts)


def _as_usual(heading: str, texts: list[str]) -> Option | None:
    """Offer to accept what a column says now, if it has only a few wordings."""
    by_words = {wording(text): text for text in texts}
    has_words = any(re.search(r"\w\w", words) for words in by_words)
    if not has_words or len(by_words) > MOST_USUAL:
        return None
    writes: dict[Keys, str] = {}
    for text in by_words.values():
        writes["leftovers", unknown_cell(heading, text).key] = IGNORE
    has_numbers = any(re.search(r"\d", text) for text in by_words.values())
    meaning = vouching_for(by_words.values(), with_any_numbers=has_numbers)
    return Option(USUAL, meaning, writes)


def _trial(slot: Slot | None) -> str:
    """Make up a value, which serves only to find the questions that would follow."""
    if slot is None:
        return TRIAL_NAME
    if slot.type is date:
        return str(date.today())
    return next(iter(slot.column.examples), None) or _TRIALS.get(slot.type, TRIAL_NAME)
