"""The key gate checks an answer key. Nothing is graded or bought against a key that fails it."""

import json
from collections.abc import Iterator, Mapping

from ...core import files
from ...core.answers import Review
from ...core.arms.answering import Question
from ...core.arms.registry import MODEL
from ...core.calls import Reply
from ...core.errors import ReconError
from ...core.extraction import Extraction, FieldValue
from ...core.kit import Kit
from ...core.packets import Packet
from ..audit import properties as audit
from ..audit.properties import PROPERTIES, KeyUnderAudit, Violation
from ..grading.outcomes import grade_review
from ..memos import fingerprint, memo_of_a_pass
from . import signed_keys
from .packet_set import Key, PacketSet
from .signed_keys import AGREES, CHANGED

KEY_AS_REPLY = "key-as-reply"
_NO_FINGERPRINT = "not remembered"
"""Stands in for the fingerprint of a set whose kit has a user's code, and so is never cached."""


def require(packets: PacketSet) -> None:
    """Raises ReconError unless the key passes."""
    broken = remembered_violations(packets)
    if broken:
        raise ReconError(describe(packets, broken))


def remembered_violations(packets: PacketSet) -> list[Violation]:
    """Lists what is wrong with the key, but skips the check if the key is known to pass.

    A pass is remembered for the rest of this command. If the kit has none of the user's code, it is
    also cached on disk until the set changes.
    """
    if packets.passed_fingerprint:
        return []
    set_fingerprint = fingerprint(packets) if packets.is_cachable else _NO_FINGERPRINT
    memo = memo_of_a_pass(packets, set_fingerprint)
    if not memo.read():
        broken = violations(packets)
        if broken:
            return broken
        memo.write(True)
    packets.passed_fingerprint = set_fingerprint
    return []


def is_audited(packets: PacketSet) -> bool:
    """Whether the set is generated, and its kit can derive the key again."""
    return bool(packets.kit.auditor) and packets.recipe_file.exists()


def properties(packets: PacketSet) -> list[str]:
    """Names the properties that this set's key is checked for."""
    if is_audited(packets):
        return [*PROPERTIES, KEY_AS_REPLY]
    names = ["coverage", "citations", "actions", KEY_AS_REPLY]
    if packets.kit.rules:
        names.append(AGREES)
    return names


def violations(packets: PacketSet) -> list[Violation]:
    """Lists everything that is wrong with the set's key."""
    broken: list[Violation] = []
    try:
        audited = is_audited(packets)
        if audited:
            assert packets.kit.auditor
            broken += audit.violations(packets.kit.auditor(), under_audit(packets))
        else:
            broken += signed_keys.coverage_violations(packets)
        settled_items = settled(packets)
        for name in packets.keys:
            if name not in packets.paths:
                continue
            broken += _violations_as_a_reply(packets, name, audited)
            if not audited:
                broken += signed_keys.packet_violations(packets, name, settled_items)
    except ReconError as error:
        # The error is a fault in the key as a whole, so it names no packet or line.
        broken.append(Violation("", "", "coverage", str(error)))
    return broken


def describe(packets: PacketSet, broken: list[Violation], most: int = 20) -> str:
    lines = [f"The key of {packets} fails its gate:"]
    for violation in broken[:most]:
        place = " ".join(filter(None, (violation.packet, violation.line)))
        lines.append(f"  {place} [{violation.property}] {violation.detail}")
    if len(broken) > most:
        lines.append(f"  and {len(broken) - most} more")
    return "\n".join(lines)


class _Texts(Mapping[str, str]):
    """The texts of a set's packets, each of which is read when it is asked for."""

    def __init__(self, packets: PacketSet) -> None:
        self._packets = packets

    def __getitem__(self, name: str) -> str:
        return files.read_text(self._packets.paths[name], files.MAX_PACKET_BYTES)

    def __iter__(self) -> Iterator[str]:
        return iter(self._packets.paths)

    def __len__(self) -> int:
        return len(self._packets.paths)


def under_audit(packets: PacketSet) -> KeyUnderAudit:
    """Returns the set as plain text and JSON, which is all that an auditor may see."""
    register = None
    if packets.kit.register:
        register_name, _ = packets.kit.register
        path = packets.folder / register_name
        if path.exists():
            register = files.read_text(path)
    rows = packets.rows()
    recipe = packets.recipe or {}
    return KeyUnderAudit(_Texts(packets), rows, recipe.get("plan"), register)


def _violations_as_a_reply(packets: PacketSet, name: str, audited: bool) -> Iterator[Violation]:
    """Grades the key as if it were a reply, and yields each line that is not right.

    If the graders fail the key's own answer, no arm could get that line right.
    """
    kit = packets.kit
    key = packets.keys[name]
    packet = packets.packet(name)
    if kit.extraction:
        misfits = _values_that_do_not_fit(kit.extraction, key)
        if misfits:
            yield from misfits
            return

    review = _as_a_review(kit, name, packet, key)
    for line in key.lines:
        outcome = grade_review(kit, packet, review, key, line, kit.graders)
        if outcome.right:
            continue
        # Some kits decide each line again from the numbers in its answer (see `Kit.recheck`), and
        # omit a line that has none. A person who corrects a decision gives no numbers, so an
        # omitted line is no fault in a signed key.
        if outcome.status == "omitted" and not audited:
            continue
        failed = ", ".join(outcome.failed_graders)
        yield Violation(name, line, KEY_AS_REPLY, f"as a reply it is {outcome.status}: {failed}")


def _as_a_review(kit: Kit, name: str, packet: Packet, key: Key) -> Review:
    labels = list(key.lines.values())
    if kit.extraction:
        return Review(packet=name, kit=kit.name, arm="the key", lines=list(labels))
    lines = [label.model_dump(mode="json") | {"finding": "as the key has it"} for label in labels]
    reply = Reply(stop="complete", text=json.dumps({"lines": lines, "action": key.action}))
    return Question(kit, MODEL, packet, reply=reply).review()


def _values_that_do_not_fit(extraction: Extraction, key: Key) -> list[Violation]:
    """Checks the key's values against the user's pydantic model, which may have changed since."""
    misfits: list[Violation] = []
    for line, label in key.lines.items():
        assert isinstance(label, FieldValue)
        try:
            extraction.check(line, label.value)
        except ValueError as error:
            misfits.append(Violation(key.packet, line, KEY_AS_REPLY, str(error)))
    return misfits


def open_items(packets: PacketSet) -> set[str]:
    """Returns the items that `recon settle` can still accept. An item is `packet:line`."""
    items = set()
    for violation in violations(packets):
        if violation.property == AGREES or violation.line == CHANGED:
            items.add(f"{violation.packet}:{violation.line}")
    return items


def settle(packets: PacketSet, items: set[str]) -> None:
    """Records that the user accepts these items, for as long as their packets do not change."""
    if not items:
        return
    settlements = dict(packets.settlements())
    for item in items:
        settlements[item] = _content_for(packets, item)
    rows = [f"{item}\t{content}\n" for item, content in sorted(settlements.items())]
    files.write_text(packets.settled_file, "".join(rows))


def settled(packets: PacketSet) -> set[str]:
    """Returns the items that the user has accepted, for their packets as they are now."""
    items = set()
    for item, content in packets.settlements().items():
        # An item that is listed with no content holds for any content.
        if content in ("", _content_for(packets, item)):
            items.add(item)
    return items


def _content_for(packets: PacketSet, item: str) -> str:
    """Returns the digest of the packet that a `packet:line` item names, or else "gone"."""
    # A packet's name may itself hold a colon, so each colon is tried in turn.
    for position, letter in enumerate(item):
        if letter == ":" and item[:position] in packets.paths:
            return packets.content(item[:position])
    return "gone"
