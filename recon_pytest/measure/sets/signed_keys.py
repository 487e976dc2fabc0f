"""Checks a key that people signed, which no auditor can derive again from its packets."""

import shlex
from collections import Counter
from collections.abc import Iterator

from ...core.answers import READ_NOTES, REFER, Answer
from ...core.arms.answering import Question
from ...core.arms.registry import NOTE_PATTERNS
from ...core.kit import Kit
from ...core.models import Json
from ...core.packets import Packet, attachments_of
from ..audit.properties import Violation
from .packet_set import CONCERN, Key, PacketSet, label_of

AGREES = "agrees-with-rules"
CHANGED = "changed"
"""This stands in for a line's id, if a packet is not the one that its key was signed for."""


def coverage_violations(packets: PacketSet) -> Iterator[Violation]:
    """Checks that the key and the corpus have the same packets and lines, once each."""
    for name in packets.origins.changed():
        advice = f"pack it again with --replace, or delete {packets.origins.file.name}"
        detail = f"{name} has changed or gone since it was packed: {advice}"
        yield Violation("", "", "coverage", detail)

    rows = packets.rows()
    row_counts = Counter(row["packet"] for row in rows)
    for name in sorted(row_counts.keys() | packets.paths.keys()):
        if name not in packets.paths:
            yield Violation(name, "", "coverage", "the corpus lacks it")
        elif row_counts[name] != 1:
            yield Violation(name, "", "coverage", f"it has {row_counts[name] or 'no'} key rows")

    for row in rows:
        if row["packet"] in packets.paths:
            yield from _uncovered_lines(packets, row)


def _uncovered_lines(packets: PacketSet, row: Json) -> Iterator[Violation]:
    name = row["packet"]
    packet = packets.packet(name)
    label_counts: Counter[str] = Counter()
    for stored in row["lines"]:
        label = label_of(packets.kit, name, stored, packets.key_file)
        label_counts[label.id] += 1

    lines = packet.line_ids()
    if not lines:
        # A packet that lists no lines has those that its text names. An attachment may have any.
        lines = [line for line in label_counts if attachments_of(packet) or line in packet.text]
    for line in sorted({*label_counts, *lines}):
        if line not in lines:
            yield Violation(name, line, "coverage", "the packet lacks it")
        elif label_counts[line] != 1:
            yield Violation(name, line, "coverage", f"it has {label_counts[line] or 'no'} labels")
    if not label_counts:
        yield Violation(name, "", "coverage", "its key has no lines")


def packet_violations(packets: PacketSet, name: str, settled: set[str]) -> Iterator[Violation]:
    """Checks one packet's key. `settled` has the items that the user has accepted."""
    kit = packets.kit
    key = packets.keys[name]
    packet = packets.packet(name)
    for label in key.lines.values():
        for cited in label.invented(packet):
            yield Violation(name, label.id, "citations", f"{cited!r} is not in the packet")

    action = kit.action(list(key.lines.values()), notes_to_read=key.action == READ_NOTES)
    if key.action not in (None, action):
        yield Violation(name, "", "actions", f"its lines give {action}, not {key.action}")

    # The user may know better than the rules, so these violations can be settled.
    disputed = []
    for line, detail in _disagreements_with_the_rules(kit, packet, key):
        disputed.append(Violation(name, line, AGREES, detail))
    if key.content is not None and key.content != packets.content(name):
        detail = "the packet has changed since its key was signed"
        disputed.append(Violation(name, CHANGED, "coverage", detail))
    for violation in disputed:
        item = f"{name}:{violation.line}"
        if item not in settled:
            command = f"recon settle {kit.name} {packets.name} {shlex.quote(item)}"
            advice = f"Correct the key, or accept it with `{command}`"
            yield violation._replace(detail=f"{violation.detail}. {advice}")


def _disagreements_with_the_rules(kit: Kit, packet: Packet, key: Key) -> Iterator[tuple[str, str]]:
    """Yields each line on which the key and the kit's rules disagree, and how."""
    if not kit.rules:
        return
    table_answers = kit.rules(packet, [], None)
    answers = table_answers
    has_unread_note = False
    if kit.amendments:
        review = Question(kit, NOTE_PATTERNS, packet).review()
        answers = review.lines
        has_unread_note = any(note.status == "unread" for note in review.notes)

    for by_tables, answer in zip(table_answers, answers, strict=False):
        label = key.lines.get(answer.id)
        if not label:
            continue
        # A concern stops the whole packet, and leaves the decision of each line as it is.
        is_decided_by_a_note = label.channel == "notes" and label.case != CONCERN
        if is_decided_by_a_note and has_unread_note:
            # The rules cannot know what the note says, but the note must make some difference.
            tables_give_the_same = label.gist().items() <= by_tables.gist().items()
            if tables_give_the_same:
                yield label.id, "the key says that a note decides it, but the tables give the same"
            continue
        if answer.decision == REFER:
            # The rules referred the line, so the key can be compared only with the tables alone.
            if _has_unknown_channel(kit, label):
                continue
            answer = by_tables
        keyed = _decision_and_ground(label)
        ruled = _decision_and_ground(answer)
        if keyed not in (ruled, answer.decision):  # A key may leave out the ground.
            yield label.id, f"the key says {keyed}, and the rules {ruled}"


def _has_unknown_channel(kit: Kit, label: Answer) -> bool:
    """Whether the key leaves open if a label rests on the tables or on a note."""
    if "channel" in label.model_fields_set:
        return False
    # In a kit that has `packet` and no `build`, a label with no channel rests on the tables.
    defaults_to_the_tables = kit.packet and not kit.build
    return not defaults_to_the_tables


def _decision_and_ground(answer: Answer) -> str:
    ground = getattr(answer, "ground", None)
    return " ".join(filter(None, (answer.decision, ground)))
