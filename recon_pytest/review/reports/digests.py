"""A review as text for a person: packet by packet, or by cause if there are many packets."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import TextWrapper

from ...core.answers import REFER, Answer, NoteOutcome, Review
from ...core.kit import Kit
from ...core.text import RECOMMENDATION, columns, counted, excerpt, for_people, for_terminal
from ...core.words import Words
from ..reviewer import Reviewed
from .causes import (
    TO_CORRECT_OR_MAP,
    TO_MAP_WHAT_IS_MISSING,
    Cause,
    blockers,
    causes,
    held_lines,
    unsure_lines,
    why_held,
    why_not_stopped,
    words_for_lines,
    words_of,
)
from .reviews import (
    MOST_FOR_A_LINE,
    ActionsWriter,
    CsvWriter,
    JsonWriter,
    Writer,
    field_as_text,
    first_few,
    name_of_note,
    who_ruled,
)

MOST_IN_FULL = 20
"""A review of more packets than this is told by cause."""
MOST_NAMED = 100
"""Such a review names at most this many packets for each action."""
MOST_PLACES = 6
WIDEST_CELL = 40
_STATES = {
    "applied": "was applied",
    "set-aside": "was set aside",
    "concern": "is a concern",
    "unread": "is unread",
}


class TextWriter(Writer):
    """The base class of the writers that print reviews as text.

    It collects the actions, caveats and next steps of all the packets, and gives them at the end.
    """

    def __init__(self, kits: Sequence[Kit], width: int, options: list[str] | None = None) -> None:
        super().__init__(kits, width, options)
        self.words = kits[0].words if len(kits) == 1 else Words()
        self.total = 0
        self.has_left_out_details = False
        """Whether anything was left out that --all would print."""
        self._by_action: defaultdict[str, list[str]] = defaultdict(list)
        self._by_caveat: defaultdict[str, list[str]] = defaultdict(list)
        self._about_files: dict[str, None] = {}
        self._steps: defaultdict[str, set[Path]] = defaultdict(set)
        """Each next step, with the paths that need it."""

    def _wrapped(self, texts: Iterable[str], indent: int) -> list[str]:
        wrapper = TextWrapper(
            self.width,
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + 2),
            break_on_hyphens=False,
            break_long_words=False,
        )
        rows = []
        for text in texts:
            rows += wrapper.wrap(for_terminal(for_people(text)))
        return rows

    def _tally(self, reviewed: Reviewed) -> list[Cause]:
        """Notes what the closing summary needs of one packet, and gives the causes that stop it."""
        review = reviewed.review
        kit = reviewed.source.kit
        self.total += 1
        if review.action:
            self._by_action[words_of(kit).label(review.action)].append(review.packet)
        origin = reviewed.source.origin
        is_first_of_origin = self._starts_a_new_origin(origin)
        if is_first_of_origin:
            for title in origin.titles:
                self._about_files[f"Title: {title}"] = None
            for ignored in origin.ignored:
                self._about_files[f"Ignored: {ignored}"] = None

        caveats = list(review.caveats)
        # A doubt is a caveat that stops the packet. A packet that has an action is listed with
        # everything that stops it, so the summary need not repeat its doubts.
        if review.action:
            caveats = [caveat for caveat in caveats if caveat not in review.doubts]
        if review.cleared_by == "model":
            caveats.append("Cleared on a model's reading, which no person has checked.")
        if review.qualified_by:
            caveats.append(self._say_model_has_qualified(review))
        for caveat in dict.fromkeys(caveats):
            self._by_caveat[caveat].append(review.packet)

        stopped_by = causes(kit, review)
        for cause in stopped_by:
            # Two of the steps tell the user to run `recon map`. Skip them where it cannot help.
            if cause.step == TO_CORRECT_OR_MAP and not origin.is_a_bundle:
                continue  # no table was opened, so `recon map` would have nothing to ask
            if cause.step == TO_MAP_WHAT_IS_MISSING and not origin.asked:
                continue  # the kit asked for no setting, so `recon map` could add no evidence
            if cause.step:
                self._steps[cause.step].add(origin.path)
        return stopped_by

    def _say_model_has_qualified(self, review: Review) -> str:
        """Says that the model has qualified, but leaves out the run by which it did.

        The writer for --all overrides this method, and takes the name of that run from `review`.
        """
        self.has_left_out_details = True
        return "The model that read the notes has qualified."

    def _name_or_count(self, packets: list[str]) -> str:
        """Names the packets if they are few. Otherwise counts them, and records the omission."""
        if len(packets) > MOST_FOR_A_LINE:
            self.has_left_out_details = True
            return self.words.count_packets(len(packets))
        return ", ".join(packets)

    def _totals(self) -> str:
        """Gives a sentence such as "3 lots: 2 Hold, 1 Release"."""
        total = self.words.count_packets(self.total)
        counts = [f"{len(packets):,} {action}" for action, packets in self._by_action.items()]
        if not counts:
            return total
        return f"{total}: {', '.join(counts)}"

    def _packets_by_action(self, most: int) -> list[str]:
        lists = []
        for action, packets in self._by_action.items():
            lists.append(f"{action}: {', '.join(first_few(packets, most))}")
        return self._wrapped(lists, 2)

    def _arguments(self, paths: set[Path]) -> str:
        """Gives the arguments of a suggested command.

        Most commands take one path at a time, so the word PATH stands in for several.
        """
        if self.options is None:  # the text is a download from the board, which ran no command
            return "PATH"
        path = str(min(paths)) if len(paths) == 1 else "PATH"
        return shlex.join([path, *self.options])

    def _closing(self) -> str:
        caveats = []
        for caveat, packets in self._by_caveat.items():
            if len(packets) < self.total:
                caveat = f"{caveat} ({self._name_or_count(packets)})"
            caveats.append(caveat)
        caveats += self._about_files

        rows = []
        if caveats:
            rows += ["Keep in mind:", *self._wrapped(caveats, 2), ""]
        for step, paths in self._steps.items():  # a command is not wrapped, so it can be copied
            rows.append(for_terminal(step.format(path=self._arguments(paths))))
        if self.has_left_out_details:
            rows.append(f"To see every {self.words.line} and note, add --all.")
        return "\n".join([*rows, RECOMMENDATION, ""])


class BriefWriter(TextWriter):
    """Gives each packet's action and the reasons for it. What decides nothing is only counted."""

    def review(self, reviewed: Reviewed) -> str:
        review = reviewed.review
        kit = reviewed.source.kit
        stopped_by = self._tally(reviewed)
        reasons = [review.refusal] if review.refusal else []
        reasons += review.held_because
        if review.action:
            reasons += review.doubts
            if not stopped_by:
                reasons.append(why_not_stopped(kit, review))
        if review.failure:
            reasons.append("The model gave no usable reply.")

        rows = [_heading(reviewed), *self._wrapped(reasons, 2)]
        if kit and kit.extracts:
            rows += columns([(line.id, _extracted(line)) for line in review.lines], "  ")
            rows += self._notes([*review.leftovers, *review.notes])
        elif kit:
            rows += self._details(kit, reviewed)
        return "\n".join([*rows, "", ""])

    def _details(self, kit: Kit, reviewed: Reviewed) -> list[str]:
        """Gives the lines and notes that matter, worst first, and then counts the rest."""
        review = reviewed.review
        words = words_for_lines(kit, review)
        held = held_lines(kit, review)
        unsure = unsure_lines(kit, review)
        ids_shown = {line.id for line in (*held, *unsure)}
        others = [line for line in review.lines if line.id not in ids_shown]
        noteworthy = _noteworthy(review, others)
        ids_shown.update(line.id for line in noteworthy)

        rows = []
        for line in held:
            rows += self._line(reviewed, line, why_held(kit, line))
        rows += self._notes(blockers(review))
        for line in (*unsure, *noteworthy):
            rows += self._line(reviewed, line, words.label(line.decision))
        dealt_with = [note for note in (*review.leftovers, *review.notes) if not note.needs_ruling]
        rows += self._notes([note for note in dealt_with if not _changes_nothing(note)])
        rows += self._wrapped(_lists(review, with_empty=False), 2)

        left_out_lines = [line for line in others if line.id not in ids_shown]
        left_out_notes = [note for note in dealt_with if _changes_nothing(note)]
        if left_out_lines or left_out_notes:
            self.has_left_out_details = True
            rows += self._wrapped([_not_shown(words, left_out_lines, left_out_notes)], 2)
        return rows

    def _line(self, reviewed: Reviewed, line: Answer, verdict: str) -> list[str]:
        if rule := getattr(line, "rule", None):
            verdict += f" (rule {rule})"
        rows = self._wrapped([f"{line.id}: {verdict}. {line.finding}"], 2)
        return rows + self._wrapped(_evidence(reviewed, line), 4)

    def _notes(self, notes: Iterable[NoteOutcome]) -> list[str]:
        rows = []
        for note in notes:
            if note.needs_look and not note.held:
                rows += self._wrapped([_about_pages(note)], 2)
                continue
            state = _STATES[note.status]
            if note.status == "unread" and note.label != "note":
                state = "needs a person"
            if note.ruled_by:
                state += f", as {who_ruled(note)}"
            rows += self._wrapped([f"{name_of_note(note)} {state}: {note.reason}."], 2)
            if text := for_people(note.text):
                rows += self._wrapped([f'"{text}"'], 4)
        return rows

    def end(self) -> str:
        if not self.total:
            return ""
        if self.total == 1:
            return self._closing()
        by_action = self._packets_by_action(most=self.total)
        return "\n".join([self._totals(), *by_action, "", self._closing()])


class FullWriter(BriefWriter):
    """Gives every line with its numbers, and every note. This is what --all prints."""

    def _details(self, kit: Kit, reviewed: Reviewed) -> list[str]:
        review = reviewed.review
        rows = self._notes(review.leftovers)
        if review.lines:
            header, *table = _table_of_lines(kit, reviewed)
            rows.append(header)
            for line, row in zip(review.lines, table, strict=True):
                rows.append(row)
                rows += self._wrapped([line.finding, *_evidence(reviewed, line)], 6)
        rows += self._notes(review.notes)
        return rows + self._wrapped(_lists(review, with_empty=True), 2)

    def _say_model_has_qualified(self, review: Review) -> str:
        return f"The model is qualified by {review.qualified_by}."

    def _name_or_count(self, packets: list[str]) -> str:
        return ", ".join(packets)


class DigestWriter(TextWriter):
    """Tells a large review by what needs a person. Packets that clear are only named."""

    def __init__(self, kits: Sequence[Kit], width: int, options: list[str] | None = None) -> None:
        super().__init__(kits, width, options)
        self.has_left_out_details = True
        self._packets_by_cause: defaultdict[Cause, dict[str, list[str]]] = defaultdict(dict)
        """For each cause, its packets, each with what is particular to that packet."""

    def review(self, reviewed: Reviewed) -> str:
        for cause in self._tally(reviewed):
            packets = self._packets_by_cause[cause._replace(detail="")]
            details = packets.setdefault(reviewed.review.packet, [])
            if cause.detail:
                details.append(cause.detail)
        return ""

    def _group(self, cause: Cause) -> list[str]:
        """Gives the rows that tell one cause, and the packets that it stops."""
        packets = self._packets_by_cause[cause]
        has_details = any(packets.values())
        if has_details:
            items = []
            for name, details in packets.items():
                items.append(f"{name}: {' '.join(first_few(details, MOST_FOR_A_LINE))}")
        else:
            items = [", ".join(packets)]
        if cause.has_one_remedy:
            items = first_few(items, MOST_FOR_A_LINE)
        heading = f"{self.words.count_packets(len(packets))}: {cause.title}"
        return [*self._wrapped([heading], 0), *self._wrapped(items, 2), ""]

    def end(self) -> str:
        rows = [self._totals(), ""]
        packets_by_cause = self._packets_by_cause
        for cause in sorted(packets_by_cause, key=lambda cause: -len(packets_by_cause[cause])):
            rows += self._group(cause)
        if self._by_action:
            rows += ["By action:", *self._packets_by_action(most=MOST_NAMED), ""]
        return "\n".join([*rows, self._closing()])


def _heading(reviewed: Reviewed) -> str:
    """Gives a line such as "Lot P-4101: Hold"."""
    review = reviewed.review
    words = words_of(reviewed.source.kit)
    heading = review.packet
    if not review.refusal:  # what was refused may be a whole file or folder
        heading = f"{words.packet.capitalize()} {heading}"
    if review.action:
        heading += f": {words.label(review.action)}"
    return for_terminal(heading)


def _extracted(line: Answer) -> str:
    """Gives the value of an extracted field: a text as it is, and anything else as JSON."""
    if line.decision == REFER:
        return "(no answer)"
    value = getattr(line, "value", None)
    if value is None:
        return "(not stated)"
    # The `decision` of an extracted field is its value as JSON text.
    return value if isinstance(value, str) else line.decision


def _noteworthy(review: Review, lines: list[Answer]) -> list[Answer]:
    """Of the lines that stop nothing by themselves, gives those that a reader must still see."""
    if not review.action:  # the lines are then the whole result
        return lines
    # A referred line is shown only if nothing else in the report explains why it was referred.
    all_are_explained = bool(review.held_because or review.failure)
    explained_by_a_note: set[str] = set()
    for note in blockers(review):
        explained_by_a_note.update(note.lines)
    noteworthy = []
    for line in lines:
        if line.decision == REFER:
            is_explained = all_are_explained or line.id in explained_by_a_note
            if not is_explained:
                noteworthy.append(line)
        elif line.id in review.tables_alone:  # its decision differs from that of the tables alone
            noteworthy.append(line)
    return noteworthy


def _changes_nothing(note: NoteOutcome) -> bool:
    return note.status == "set-aside" and not note.needs_look


def _not_shown(words: Words, lines: list[Answer], notes: list[NoteOutcome]) -> str:
    parts = []
    for decision, count in Counter(line.decision for line in lines).items():
        parts.append(f"{words.count_lines(count)} ({words.label(decision)})")
    if notes:
        parts.append(f"{counted(len(notes), 'note')} (Set aside)")
    return f"Not shown: {', '.join(parts)}."


def _about_pages(pages: NoteOutcome) -> str:
    if pages.ruled_by:
        return f"{pages.ruled_by} looked at the pages of {pages.source} on {pages.ruled_on}."
    if pages.ruling_waits:
        return f"{name_of_note(pages)}: {pages.reason}."
    return f"Nobody has looked at the pages of {pages.source} yet."


def _lists(review: Review, *, with_empty: bool) -> list[str]:
    sentences = []
    for name, items in review.lists.items():
        if items or with_empty:
            sentences.append(f"{name.capitalize()}: {', '.join(items) or 'none'}")
    return sentences


def _evidence(reviewed: Reviewed, line: Answer) -> list[str]:
    """Gives what a line's decision rests on: the notes that changed it, and its rows."""
    review = reviewed.review
    applied = []
    for note in review.notes:
        if note.status == "applied" and line.id in note.lines:
            applied.append(f'Note {note.number} (applied): "{excerpt(note.text)}"')
    evidence = [*first_few(applied, MOST_FOR_A_LINE), *line.quoted_rows()]
    if line.id in review.tables_alone:
        decision = words_of(reviewed.source.kit).label(review.tables_alone[line.id])
        evidence.append(f"The tables alone say: {decision}.")
    if reviewed.packet and reviewed.source.origin.is_a_bundle:
        places = reviewed.packet.sources(line.id)
        places = list(dict.fromkeys(map(for_people, places)))
        if places:
            evidence.append(f"From {'; '.join(first_few(places, MOST_PLACES))}.")
    return evidence


def _table_of_lines(kit: Kit, reviewed: Reviewed) -> list[str]:
    """Gives a header and a row for each line. A column that is empty or too wide is left out."""
    lines = reviewed.review.lines
    words = words_for_lines(kit, reviewed.review)
    by_column = [
        [words.line, *(line.id for line in lines)],
        ["decision", *(words.label(line.decision) for line in lines)],
    ]
    for field in kit.stated_fields:
        if field == "support" and reviewed.source.origin.is_a_bundle:
            continue  # a bundle's records are its rows, which are named under each line
        cells = [field_as_text(getattr(line, field, None)) for line in lines]
        if field == "ground":
            cells = [kit.words.label(cell) for cell in cells]
        if 0 < max(map(len, cells)) <= WIDEST_CELL:
            by_column.append([field.replace("_", " "), *cells])
    by_row = list(zip(*by_column, strict=True))
    return columns(by_row, "  ")


FORMATS = {"table": FullWriter, "json": JsonWriter, "csv": CsvWriter, "actions": ActionsWriter}


def writer_for(
    format: str, packets: int, *, everything: bool = False, has_actions: bool = True
) -> type[Writer]:
    """Chooses the writer. Text leaves out what decides nothing, unless `everything` is set."""
    if format != "table" or everything:
        return FORMATS[format]
    # Without actions, a job's answers are its whole result, and there is no cause to group by.
    if packets > MOST_IN_FULL and has_actions:
        return DigestWriter
    return BriefWriter
