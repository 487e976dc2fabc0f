"""Gathers every question about a bundle into one round."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...core.errors import InputError
from ...core.kit import Kit
from ...core.packets import Packet
from ..bundles.building import Request
from ..bundles.bundle import Bundle
from ..bundles.contents import Contents
from ..bundles.headers import IGNORE
from ..bundles.leftovers import shortened
from ..bundles.marks import OUTDATED_TITLE, LooseText
from ..bundles.rows import Segment
from .answers import supposing
from .of_pdfs import of_pdfs
from .of_settings import CODES, of_refusal, of_settings
from .of_tables import TRIAL_NAME, TableQuestions
from .of_texts import TextQuestions
from .question import Keys, Option, Question
from .signatures import unconfirmed

MOST_TRIALS = 8
"""How often the bundle is read with supposed answers. Three times is nearly always enough."""


@dataclass
class Round:
    """All that a person can say about a bundle: what waits for them, and what is settled."""

    questions: list[Question]
    refusals: list[str]
    """Why packets are refused as things stand, where no answer would settle it."""
    to_rule_on: int
    """How many packets have something that only a ruling settles, such as a note."""
    open: list[Question] = field(init=False)

    def __post_init__(self) -> None:
        self.open = [question for question in self.questions if question.is_open]

    @property
    def is_settled(self) -> bool:
        """Whether a review would refuse nothing, and wait for no answer."""
        return not (self.open or self.refusals)


def survey(kit: Kit, contents: Contents) -> Round:
    """Gather all the questions about a bundle.

    The bundle is read again with each likely answer, so that the questions which would follow from
    that answer are asked in the same round.
    """
    actual = _Attempt(kit, contents)  # This attempt has only the answers that were really given.
    latest = actual
    questions = dict(actual.questions)
    new = list(questions.values())
    for _ in range(MOST_TRIALS):
        supposed: dict[Keys, str] = {}
        for question in new:
            if question.is_open and question.supposed:
                supposed |= question.writes(question.supposed)
        if not supposed:
            break
        try:
            settings = supposing(contents.tables, latest.contents.settings, supposed)
            latest = _Attempt(kit, contents.again(settings))
        except (InputError, ValueError):  # Later questions then wait for the real answer.
            break
        new = [question for question in latest.questions.values() if _is_new(question, questions)]
        questions |= {question.keys: question for question in new}
    for keys in questions.keys() & unconfirmed(contents.settings):
        questions[keys].ask_to_confirm()
    is_waiting = any(question.is_open for question in questions.values())
    # While questions are open, leave out the refusals that their answers may settle.
    refusals = actual.unexplained if is_waiting else actual.refusals
    return Round(list(questions.values()), refusals, actual.to_rule_on)


def _is_new(question: Question, known: dict[Keys, Question]) -> bool:
    """Return whether a question that follows from supposed answers should be added to the round.

    It must be open, not about a made-up value, and neither asked nor answered already.
    """
    if not question.is_open or TRIAL_NAME in question.keys:
        return False
    earlier = known.get(question.keys)
    return earlier is None or not (earlier.is_open or earlier.answer)


class _Attempt:
    """One attempt to read a bundle with one set of answers, and the questions that it raises."""

    def __init__(self, kit: Kit, contents: Contents) -> None:
        self.contents = contents
        self.of_tables = TableQuestions(contents)
        self.of_texts = TextQuestions(contents, self.of_tables)
        self.refusals: list[str] = []
        self.unexplained: list[str] = []
        """The refusals that no question is known to settle."""
        self.to_rule_on = 0
        # These count the packets that are refused for a setting, or that have a certain leftover.
        self._packets_by_setting: Counter[Keys] = Counter()
        self._packets_by_label: Counter[str] = Counter()
        self._packets_by_label_and_text: Counter[tuple[str, str]] = Counter()
        self._errors: dict[Keys, InputError] = {}
        """The first refusal that each setting would resolve."""
        self._requests: dict[Keys, Request] = {}
        """The settings that the kit asked for while it built the packets."""
        self._gaps: list[LooseText] = []
        """The warnings that rows may be missing from a table."""
        self._build(kit)
        self.questions: dict[Keys, Question] = {}
        for question in self._questions():
            earlier = self.questions.get(question.keys)
            if earlier is None or (question.is_open and not earlier.is_open):
                self.questions[question.keys] = question

    def _build(self, kit: Kit) -> None:
        """Build every packet as a review would, so that the questions match what stops a review."""
        try:
            bundle = Bundle(kit, self.contents)
        except InputError as error:
            self.refusals.append(str(error))
            return
        refused: dict[str, InputError] = {}
        for name in bundle.packets:
            for part_id, part in bundle.parts(name).items():
                try:
                    self._count(bundle.packet(name, part_id, part))
                except InputError as error:
                    refused[name] = error
        self._requests = dict(bundle.asked)
        self._gaps = list(bundle.gap_warnings)
        self._sort_refusals(refused)

    def _count(self, packet: Packet) -> None:
        self._packets_by_label.update({leftover.label for leftover in packet.leftovers})
        for leftover in packet.leftovers:
            self._packets_by_label_and_text[leftover.label, leftover.text] += 1
        if packet.notes_and_leftovers:
            self.to_rule_on += 1

    def _sort_refusals(self, refused: dict[str, InputError]) -> None:
        """Keep one refusal for each cause, and record which of them an answer may settle."""
        awaiting_a_setting = set()
        for request in self._requests.values():
            awaiting_a_setting |= request.packets
        causes: dict[str, str] = {}
        unexplained: dict[str, str] = {}
        for name, refusal in refused.items():
            causes.setdefault(refusal.gist, str(refusal))
            if refusal.setting:
                self._errors.setdefault(refusal.setting, refusal)
                self._packets_by_setting[refusal.setting] += 1
            elif name not in awaiting_a_setting:
                unexplained.setdefault(refusal.gist, str(refusal))
        self.refusals = list(causes.values())
        self.unexplained = list(unexplained.values())

    def _questions(self) -> Iterator[Question]:
        contents = self.contents
        unfinished = self.of_tables.unfinished()
        yield from of_pdfs(contents, unfinished)
        awaits_a_column = False
        for segment in (*unfinished, *contents.segments):
            if segment.header.lacking and not segment.sheet.is_from_a_pdf:
                yield from self.of_texts.of_labels(segment)
            for question in self.of_tables.of_table(segment):
                # A leftover is labelled `column Grower`, say, or `assumed value of crop`.
                prefix = "column" if question.is_a_column else "assumed value of"
                question.packets = self._packets_by_label[f"{prefix} {question.name}"]
                if question.is_a_column and question.is_open and question.proposal:
                    awaits_a_column = True
                yield question
        for keys, error in self._errors.items():
            question = of_refusal(contents.tables, contents.settings, error)
            question.packets = self._packets_by_setting[keys]
            yield question
        # A proposed column may give what the kit asks for, so the kit's requests wait. Any that
        # remain are asked when the bundle is read again with that proposal.
        if not awaits_a_column:
            for keys, request in self._requests.items():
                yield from self._of_request(keys, request)
        yield from self._of_texts(unfinished)
        yield from of_settings(contents.settings)

    def _of_texts(self, unfinished: list[Segment]) -> Iterator[Question]:
        contents = self.contents
        texts = self.of_texts
        for loose in (*contents.loose_texts, *self._gaps):
            ask = texts.of_outdated_title if loose.label == OUTDATED_TITLE else texts.of_text
            yield self._counted(ask(loose), loose)
        for loose in contents.remarks.of_packets.values():
            yield self._counted(texts.of_remark(loose), loose)
        for loose in contents.remarks.of_shared_rows.values():
            question = self._counted(texts.of_remark(loose), loose)
            if question.packets or question.answer:
                yield question
        for segment in unfinished:
            if segment.sheet.is_from_a_pdf:  # A person sees a PDF's titles on its pages.
                continue
            # If the proposals complete the table, the attempt that tries them asks about its texts.
            if not self.of_tables.has_every_proposal(segment):
                yield from texts.of_titles_and_pictures(segment)
        read_as_tables = {segment.sheet for segment in unfinished}
        for stray in contents.strays:
            if stray.sheet not in read_as_tables:
                yield from texts.of_stray(stray)

    def _counted(self, question: Question, loose: LooseText) -> Question:
        """Set how many packets wait for the answer about a text, and return the question."""
        question.packets = self._packets_by_label_and_text[loose.label, shortened(loose.text)]
        return question

    def _of_request(self, keys: Keys, request: Request) -> Iterator[Question]:
        """Yield the questions for a setting that the kit has asked for.

        A similar name is offered but never proposed, since it may be the name of something else.
        """
        options = [Option(value, meaning) for value, meaning in request.options.items()]
        if keys[0] == "constants":
            _, table, column = keys
            questions = self._of_constants(table, column)
        else:
            name = keys[-1]
            asked = request.question or f'What does the other table call "{name}"?'
            options += self._options_to_ignore_column(name)
            # The options that the kit does not explain are only names that resemble this one.
            has_similar_names = "" in request.options.values()
            may_be_typed = has_similar_names or not options
            typed = "the name that the other table has" if may_be_typed else ""
            trial = options[0].value if options else None
            questions = [
                Question(keys, CODES, name, asked, options=options, typed=typed, trial=trial)
            ]
        for question in questions:
            question.asked = request.question or question.asked
            question.options = options or question.options
            question.is_open = True
            question.packets = len(request.packets)
            yield question

    def _of_constants(self, table: str, column: str) -> list[Question]:
        """Ask for a column's value in each sheet of this table in which some row lacks it."""
        questions = []
        for segment in self.contents.segments:
            if segment.table.name != table:
                continue
            if any(row.cell(column) == "" for row in segment.rows()):
                questions.append(self.of_tables.of_constant(segment, column))
        return questions

    def _options_to_ignore_column(self, name: str) -> list[Option]:
        """Return an option to ignore a wide table's column, if this name came from its heading.

        A heading that was read as, say, a market that no other table knows may be no market at all.
        """
        for segment in self.contents.segments:
            for position, column in segment.header.columns.items():
                if name in dict(column.fixed).values():
                    keys = ("headings", segment.table.name, segment.header.headings[position])
                    meaning = "its column holds something else, and is never read"
                    return [Option(IGNORE, meaning, {keys: IGNORE})]
        return []
