"""Checks a user's own kit, so that a slip in its code is named and never clears a packet."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial

from ..core.amendments import Amendment
from ..core.arm import Floor
from ..core.errors import InputError, ReconError, explain
from ..core.kit import Kit, Rules
from ..core.models import Answer, Packet
from ..core.slots import slots_of
from ..core.text import excerpt
from ..notes import templates


def checked(kit: Kit) -> Kit:
    """The kit, with rules that refuse a packet unless they answer each of its lines once."""
    try:
        _check_decisions(kit)
        _check_floors(kit)
        _check_notes(kit)
    except ValueError as error:
        raise ReconError(f"the kit {kit.name}: {explain(error)}") from None
    return replace(kit, rules=partial(_every_line, kit.rules)) if kit.rules else kit


def _check_decisions(kit: Kit) -> None:
    known = slots_of(kit.answer)["decision"].choices
    for named in filter(None, (kit.clear, kit.insufficient, *kit.neutral)):
        if known and named not in known:
            raise ValueError(f"{named!r} is none of its answer's decisions: {', '.join(known)}")


def _check_floors(kit: Kit) -> None:
    for name, floor in kit.floors.items():
        if not isinstance(floor, Floor):
            raise ValueError(f"the floor {name!r} must be wrapped, as in Floor(function)")


def _check_notes(kit: Kit) -> None:
    for kind in kit.amendments:
        for slot in slots_of(kind).values():
            if slot.type in (Decimal, int, float, date) and not slot.quoted:
                field = f"{kind.__name__}.{slot.name}"
                raise ValueError(
                    f"{field} must be Quoted[...], or it is not checked against a note"
                )
    for name, texts in kit.templates.items():
        if isinstance(texts, str):
            raise ValueError(f"the templates of {name!r} must be a list")
    templates.templates_of(kit)


def _every_line(
    rules: Rules, packet: Packet, amendments: Sequence[Amendment], allowance: Decimal | None
) -> list[Answer]:
    answers = list(rules(packet, amendments, allowance))
    answered, lines = [answer.id for answer in answers], packet.line_ids()
    if lines and sorted(answered) != sorted(lines):
        found = f"{packet.id} has {excerpt(str(lines))}, and they answered {excerpt(str(answered))}"
        raise InputError(f"the kit's rules must answer each line once: {found}")
    return answers
