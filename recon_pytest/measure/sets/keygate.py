"""The key gate: nothing is graded or bought against a key that fails it."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from ...core import files
from ...core.answers import READ_NOTES, REFER, Answer, Review
from ...core.arms.answering import Question
from ...core.arms.registry import MODEL, NOTE_PATTERNS
from ...core.calls import Reply
from ...core.errors import ReconError
from ...core.extraction import Extraction, FieldValue
from ...core.kit import Kit
from ...core.packets import Packet, attachments_of
from ..audit import properties as audit
from ..audit.properties import PROPERTIES, KeyUnderAudit, Violation
from ..grading.outcomes import judge
from ..memos import Memo, fingerprint
from .packet_set import CONCERN, Key, PacketSet, label_of

KEY_AS_REPLY, AGREES = "key-as-reply", "agrees-with-rules"
CHANGED = "changed"
"""In place of a line, for a packet that is not the one which its key was signed for."""
_FOR_ANY_KEY = ("coverage", "citations", "actions")


class _Texts(Mapping[str, str]):
    def __init__(self, packets: PacketSet) -> None:
        self._packets = packets

    def __getitem__(self, name: str) -> str:
        return files.read_text(self._packets.paths[name], files.MAX_PACKET_BYTES)

    def __iter__(self) -> Iterator[str]:
        return iter(self._packets.paths)

    def __len__(self) -> int:
        return len(self._packets.paths)


def is_audited(packets: PacketSet) -> bool:
    """Whether the set is generated, and its kit can re-derive the key."""
    return bool(packets.kit.auditor) and packets.recipe_file.exists()


def properties(packets: PacketSet) -> list[str]:
    if not is_audited(packets):
        return [*_FOR_ANY_KEY, KEY_AS_REPLY, *([AGREES] if packets.kit.rules else [])]
    return [*PROPERTIES, KEY_AS_REPLY]


def under_audit(packets: PacketSet) -> KeyUnderAudit:
    register = packets.kit.register and packets.folder / packets.kit.register[0]
    text = files.read_text(register) if register and register.exists() else None
    return KeyUnderAudit(_Texts(packets), packets.rows(), (packets.recipe or {}).get("plan"), text)


def violations(packets: PacketSet) -> list[Violation]:
    found: list[Violation] = []
    try:
        if packets.kit.auditor and is_audited(packets):
            found += audit.violations(packets.kit.auditor(), under_audit(packets))
        else:
            found += _cover_each_other(packets)
        accepted = settled(packets)
        for name in (name for name in packets.keys if name in packets.paths):
            found += _fed_back(packets, name)
            if not is_audited(packets):
                found += _signed_key(packets, name, accepted)
    except ReconError as error:
        found.append(Violation("", "", "coverage", str(error)))
    return found


def describe(packets: PacketSet, found: list[Violation], most: int = 20) -> str:
    rows = [
        f"  {' '.join(filter(None, (packet, line)))} [{name}] {detail}"
        for packet, line, name, detail in found[:most]
    ]
    more = [f"  and {len(found) - most} more"] if found[most:] else []
    return "\n".join([f"The key of {packets} fails its gate:", *rows, *more])


def _cover_each_other(packets: PacketSet) -> Iterator[Violation]:
    for name in packets.origins.changed():
        advice = f"pack it again with --replace, or delete {packets.origins.file.name}"
        yield Violation(
            "", "", "coverage", f"{name} has changed or gone since it was packed: {advice}"
        )
    rows = packets.rows()
    keyed = Counter(row["packet"] for row in rows)
    for name in sorted(keyed.keys() | packets.paths.keys()):
        if name not in packets.paths:
            yield Violation(name, "", "coverage", "the corpus lacks it")
        elif keyed[name] != 1:
            yield Violation(name, "", "coverage", f"it has {keyed[name] or 'no'} key rows")
    for row in (row for row in rows if row["packet"] in packets.paths):
        name, packet = row["packet"], packets.packet(row["packet"])
        labelled = Counter(
            label_of(packets.kit, name, line, packets.key_file).id for line in row["lines"]
        )
        named = [line for line in labelled if attachments_of(packet) or line in packet.text]
        present = packet.line_ids() or named
        for line in sorted({*labelled, *present}):
            if line not in present:
                yield Violation(name, line, "coverage", "the packet lacks it")
            elif labelled[line] != 1:
                yield Violation(name, line, "coverage", f"it has {labelled[line] or 'no'} labels")
        if not labelled:
            yield Violation(name, "", "coverage", "its key has no lines")


def _fed_back(packets: PacketSet, name: str) -> Iterator[Violation]:
    """A key that its own graders would mark wrong could never be matched."""
    kit, key, packet = packets.kit, packets.keys[name], packets.packet(name)
    if kit.extraction:
        misfits = _values_that_do_not_fit(kit.extraction, key)
        if misfits:
            yield from misfits
            return
        review = Review(packet=name, kit=kit.name, arm="the key", lines=list(key.lines.values()))
    else:
        lines = [
            label.model_dump(mode="json") | {"finding": "as the key has it"}
            for label in key.lines.values()
        ]
        reply = Reply(stop="complete", text=json.dumps({"lines": lines, "action": key.action}))
        review = Question(kit, MODEL, packet, reply=reply).review()
    for line in key.lines:
        outcome = judge(kit, packet, review, key, line, kit.graders)
        # A recheck needs figures, which a person's correction of a decision does not give.
        if not outcome.right and (is_audited(packets) or outcome.status != "omitted"):
            failed = ", ".join(outcome.failed_graders)
            yield Violation(
                name, line, KEY_AS_REPLY, f"as a reply it is {outcome.status}: {failed}"
            )


def _values_that_do_not_fit(extraction: Extraction, key: Key) -> list[Violation]:
    """The model may have changed since the set was packed."""
    misfits: list[Violation] = []
    for line, label in key.lines.items():
        assert isinstance(label, FieldValue)
        try:
            extraction.check(line, label.value)
        except ValueError as error:
            misfits.append(Violation(key.packet, line, KEY_AS_REPLY, str(error)))
    return misfits


def settled(packets: PacketSet) -> set[str]:
    """The items that the user has accepted by name, for their packets as they are now."""
    listed = packets.settlements().items()
    now = partial(_content_for, packets)
    return {item for item, content in listed if content in ("", now(item))}


def _content_for(packets: PacketSet, item: str) -> str:
    names = (item[:end] for end, letter in enumerate(item) if letter == ":")
    return next((packets.content(name) for name in names if name in packets.paths), "gone")


def open_items(packets: PacketSet) -> set[str]:
    """What `recon settle` can still accept."""
    found = (v for v in violations(packets) if v.property == AGREES or v.line == CHANGED)
    return {f"{each.packet}:{each.line}" for each in found}


def settle(packets: PacketSet, items: set[str]) -> None:
    """Each item is bound to the content that its packet has now."""
    if items:
        listed = packets.settlements() | {item: _content_for(packets, item) for item in items}
        rows = (f"{item}\t{content}\n" for item, content in sorted(listed.items()))
        files.write_text(packets.settled_file, "".join(rows))


def _signed_key(packets: PacketSet, name: str, accepted: set[str]) -> Iterator[Violation]:
    kit, key, packet = packets.kit, packets.keys[name], packets.packet(name)
    for label in key.lines.values():
        for cited in label.invented(packet):
            yield Violation(name, label.id, "citations", f"{cited!r} is not in the packet")
    follows = kit.action(list(key.lines.values()), notes_to_read=key.action == READ_NOTES)
    if key.action not in (None, follows):
        yield Violation(name, "", "actions", f"its lines give {follows}, not {key.action}")
    items = [(line, AGREES, detail) for line, detail in _against_the_rules(kit, packet, key)]
    if key.content not in (None, packets.content(name)):
        items.append((CHANGED, "coverage", "the packet has changed since its key was signed"))
    for line, broken, detail in items:
        if (item := f"{name}:{line}") not in accepted:
            command = f"recon settle {kit.name} {packets.name} {shlex.quote(item)}"
            advice = f"Correct the key, or accept it with `{command}`"
            yield Violation(name, line, broken, f"{detail}. {advice}")


def _against_the_rules(kit: Kit, packet: Packet, key: Key) -> Iterator[tuple[str, str]]:
    """Where a note is unread, the label's channel says whether the tables should agree with it."""
    if not kit.rules:
        return
    tables = kit.rules(packet, [], None)
    review = Question(kit, NOTE_PATTERNS, packet).review() if kit.amendments else None
    unread = review is not None and any(note.status == "unread" for note in review.notes)
    for alone, answer in zip(tables, review.lines if review else tables, strict=False):
        if not (label := key.lines.get(answer.id)):
            continue
        has_channel = "channel" in label.model_fields_set or bool(kit.packet and not kit.build)
        if unread and label.channel == "notes" and label.case != CONCERN:
            if label.gist().items() <= alone.gist().items():
                yield label.id, "the key says that a note decides it, but the tables give the same"
        elif has_channel or answer.decision != REFER:
            ours, theirs = _verdict(label), _verdict(alone if answer.decision == REFER else answer)
            if not theirs.startswith(ours):
                yield label.id, f"the key says {ours}, and the rules {theirs}"


def _verdict(answer: Answer) -> str:
    return " ".join(filter(None, (answer.decision, getattr(answer, "ground", None))))


def require(packets: PacketSet) -> None:
    """Raises unless the key passes."""
    if found := remembered_violations(packets):
        raise ReconError(describe(packets, found))


def remembered_violations(packets: PacketSet) -> list[Violation]:
    """A pass is remembered for this command and, if the kit has no user's code, by content."""
    if packets.passed_as:
        return []
    content = fingerprint(packets) if packets.kit_digest else "not remembered"
    memo = Memo(packets, "", content)
    if not memo.read():
        if broken := violations(packets):
            return broken
        memo.write(True)
    packets.passed_as = content
    return []
