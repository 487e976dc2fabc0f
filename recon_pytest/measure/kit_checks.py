"""Checks a kit, so that a slip in its code is named and never clears a packet."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from inspect import get_annotations

from ..core.amendments import Amendment
from ..core.answers import Answer
from ..core.arm import Floor
from ..core.declaration import key_field
from ..core.errors import InputError, ReconError, explain
from ..core.graders import fields_of
from ..core.kit import Kit, Rules
from ..core.notes import templates
from ..core.packets import Packet
from ..core.slots import slots_of
from ..core.text import excerpt


def checked(kit: Kit) -> Kit:
    """The kit, with rules that refuse a packet unless they answer each of its lines once."""
    try:
        _check_decisions(kit)
        _check_graded_fields(kit)
        _check_floors(kit)
        _check_declaration(kit)
        _check_notes(kit)
    except ValueError as error:
        raise ReconError(f"the kit {kit.name}: {explain(error)}") from None
    return replace(kit, rules=partial(_every_line, kit.rules)) if kit.rules else kit


def _check_decisions(kit: Kit) -> None:
    known = kit.decisions
    for named in filter(None, (kit.clear, kit.insufficient, *kit.neutral)):
        if known and named not in known:
            raise ValueError(f"{named!r} is none of its answer's decisions: {', '.join(known)}")


def _check_graded_fields(kit: Kit) -> None:
    named = [*kit.ungraded]
    for grader in kit.graders.values():
        named += fields_of(grader)
    for name in named:
        if name not in kit.answer.model_fields:
            known = ", ".join(kit.stated_fields) or "none"
            raise ValueError(f"its answer has no field {name!r} to grade; it has: {known}")


def _check_floors(kit: Kit) -> None:
    for name, floor in kit.floors.items():
        if not isinstance(floor, Floor):
            raise ValueError(f"the floor {name!r} must be wrapped, as in Floor(function)")


def _check_declaration(kit: Kit) -> None:
    if not kit.packet:
        return
    declared, name = kit.declared, kit.packet.__name__
    own = (each for each in kit.packet.__mro__ if each not in Packet.__mro__)
    fields = {field for each in own for field in get_annotations(each)} - {"id"}
    clashes = fields & {*Packet.model_fields, *vars(Packet)}
    if clashes:
        taken = min(clashes)
        raise ValueError(f"every packet has `{taken}`: give {name}'s another name, and an alias")
    lines = declared.tables.get(declared.lines)
    if not lines or lines.shared or not (kit.build or key_field(declared.row_type(lines.name))):
        raise ValueError(
            f"the first table of {name} holds its lines, so it must be a list of rows that have a "
            "Key field"
        )
    keyed = [row for row in map(declared.row_type, declared.tables) if key_field(row)]
    for slot in (slot for table in declared.tables for slot in declared.columns(table)):
        if slot.refers_to and slot.refers_to not in keyed:
            raise ValueError(f"{slot.name} must refer to a table of {name} that has a Key")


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
    if not kit.build:  # the shipped templates are many, and are compiled when they are needed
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
