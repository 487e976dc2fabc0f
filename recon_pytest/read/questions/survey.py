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
from ..bundles.marks import OUTDATED_TITLE, Loose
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
    first = current = Reading(kit, contents)
    questions = dict(first.questions)
    new = list(questions.values())
    for _ in range(MOST_TRIALS):
        supposed: dict[Keys, str] = {}
        for question in new:
            if question.is_open and question.supposed:
                supposed |= question.writes(question.supposed)
        if not supposed:
            break
        try:
            settings = supposing(contents.tables, current.contents.settings, supposed)
            current = Reading(kit, contents.again(settings))
        except (InputError, ValueError):  # what follows is asked once the real answer is in
            break
        new = [question for question in current.questions.values() if _is_new(question, questions)]
        questions |= {question.keys: question for question in new}
    for keys in questions.keys() & unconfirmed(contents.settings):
        questions[keys].ask_to_confirm()
    is_waiting = any(question.is_open for question in questions.values())
    refusals = first.unexplained if is_waiting else first.refusals
    return Round(list(questions.values()), refusals, first.to_rule_on)


def _is_new(question: Question, known: dict[Keys, Question]) -> bool:
    """Return whether a question from a trial reading should be added to the round.

    It must be open, not about a made-up value, and neither asked nor answered already.
    """
    if not question.is_open or TRIAL_NAME in question.keys:
        return False
    earlier = known.get(question.keys)
    return earlier is None or not (earlier.is_open or earlier.answer)


class Reading:
    """The questions that a bundle raises when it is read with one set of answers."""

    def __init__(self, kit: Kit, contents: Contents) -> None:
        self.contents = contents
        self.of_tables = TableQuestions(contents)
        self.of_texts = TextQuestions(contents, self.of_tables)
        self.refusals: list[str] = []
        self.unexplained: list[str] = []
        """The refusals that no question is known to settle."""
        self.to_rule_on = 0
        self._waiting: Counter[object] = Counter()
        """How many packets wait for each setting, each label, and each label with its text."""
        self._errors: dict[Keys, InputError] = {}
        self._requests: dict[Keys, Request] = {}
        self._gaps: list[Loose] = []
        self._build(kit)
        self.questions: dict[Keys, Question] = {}
        for question in self._questions():
            earlier = self.questions.get(question.keys)
            if earlier is None or (question.is_open and not earlier.is_open):
                self.questions[question.keys] = question

    def _build(self, kit: Kit) -> None:
        """Builds every packet as a review would, so that the two can never disagree."""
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
        self._gaps = list(bundle.gaps)
        self._sort_refusals(refused)

    def _count(self, packet: Packet) -> None:
        self._waiting.update({leftover.label for leftover in packet.leftovers})
        self._waiting.update((leftover.label, leftover.text) for leftover in packet.leftovers)
        if packet.notes_and_leftovers:
            self.to_rule_on += 1

    def _sort_refusals(self, refused: dict[str, InputError]) -> None:
        """Keeps one refusal for each cause, and tells which of them an answer may settle."""
        asking = set()
        for request in self._requests.values():
            asking |= request.packets
        causes: dict[str, str] = {}
        unexplained: dict[str, str] = {}
        for name, refusal in refused.items():
            causes.setdefault(refusal.gist, str(refusal))
            if refusal.setting:
                self._errors.setdefault(refusal.setting, refusal)
                self._waiting[refusal.setting] += 1
            elif name not in asking:
                unexplained.setdefault(refusal.gist, str(refusal))
        self.refusals = list(causes.values())
        self.unexplained = list(unexplained.values())

    def _questions(self) -> Iterator[Question]:
        contents = self.contents
        unfinished = self.of_tables.unfinished()
        yield from of_pdfs(contents, unfinished)
        awaits_a_column = False
        for segment in (*unfinished, *contents.segments):
            if segment.header.lacking and not segment.sheet.holds:
                yield from self.of_texts.of_labels(segment)
            for question in self.of_tables.of_table(segment):
                label = "column" if question.is_a_column else "assumed value of"
                question.packets = self._waiting[f"{label} {question.name}"]
                if question.is_a_column and question.is_open and question.proposal:
                    awaits_a_column = True
                yield question
        for keys, error in self._errors.items():
            question = of_refusal(contents.tables, contents.settings, error)
            question.packets = self._waiting[keys]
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
        for loose in (*contents.loose, *self._gaps):
            ask = texts.of_outdated_title if loose.label == OUTDATED_TITLE else texts.of_text
            yield self._counted(ask(loose), loose)
        for loose in contents.remarks.of_packets.values():
            yield self._counted(texts.of_remark(loose), loose)
        for loose in contents.remarks.of_shared_rows.values():
            question = self._counted(texts.of_remark(loose), loose)
            if question.packets or question.answer:
                yield question
        for segment in unfinished:
            if not (segment.sheet.holds or self.of_tables.has_every_proposal(segment)):
                yield from texts.around(segment)
        read = {segment.sheet for segment in unfinished}
        for stray in contents.strays:
            if stray.sheet not in read:
                yield from texts.of_stray(stray)

    def _counted(self, question: Question, loose: Loose) -> Question:
        """Set how many packets wait for the answer about a text, and return the question."""
        question.packets = self._waiting[loose.label, shortened(loose.text)]
        return question

    def _of_request(self, keys: Keys, request: Request) -> Iterator[Question]:
        """Yield the questions for a setting that the kit has asked for.

        A similar name is offered but never proposed, since it may be the name of something else.
        """
        options = [Option(value, meaning) for value, meaning in request.options.items()]
        if keys[0] == "constants":
            questions = self._of_constants(*keys[1:])
        else:
            asked = request.question or f'What does the other table call "{keys[-1]}"?'
            options += self._unless_a_heading(keys[-1])
            is_a_name = not all(request.options.values()) or not options
            typed = "the name that the other table has" if is_a_name else ""
            questions = [Question(keys, CODES, keys[-1], asked, options=options, typed=typed)]
            questions[0].trial = options[0].value if options else None
        for question in questions:
            question.asked = request.question or question.asked
            question.options = options or question.options
            question.is_open = True
            question.packets = len(request.packets)
            yield question

    def _of_constants(self, table: str, column: str) -> list[Question]:
        return [
            self.of_tables.of_constant(segment, column)
            for segment in self.contents.segments
            if segment.table.name == table and any(row.cell(column) == "" for row in segment.rows())
        ]

    def _unless_a_heading(self, name: str) -> list[Option]:
        """Return an option to ignore a wide table's column, if this name came from its heading.

        A name that no other table knows may head a column that holds something else altogether.
        """
        for segment in self.contents.segments:
            for position, column in segment.header.columns.items():
                if name in dict(column.fixed).values():
                    keys = ("headings", segment.table.name, segment.header.headings[position])
                    meaning = "its column holds something else, and is never read"
                    return [Option(IGNORE, meaning, {keys: IGNORE})]
        return []
