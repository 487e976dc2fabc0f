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


def checked_kit(kit: Kit) -> Kit:
    """Checks the kit, and returns it with rules that must answer each line of a packet once."""
    try:
        _check_decisions(kit)
        _check_graded_fields(kit)
        _check_floors(kit)
        if kit.packet:
            _check_field_names(kit.packet)
            _check_tables(kit, kit.packet.__name__)
        _check_amendments(kit)
        _check_templates(kit)
    except ValueError as error:
        raise ReconError(f"the kit {kit.name}: {explain(error)}") from None
    if not kit.rules:
        return kit
    return replace(kit, rules=partial(_every_line, kit.rules))


def _check_decisions(kit: Kit) -> None:
    known = kit.decisions
    if not known:
        return
    for decision in (kit.clear, kit.insufficient, *kit.neutral):
        if decision and decision not in known:
            raise ValueError(f"{decision!r} is none of its answer's decisions: {', '.join(known)}")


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


def _check_field_names(packet_type: type[Packet]) -> None:
    """Refuses a field whose name would hide an attribute that every packet has."""
    fields: set[str] = set()
    for cls in packet_type.__mro__:
        if cls not in Packet.__mro__:
            fields.update(get_annotations(cls))
    fields.discard("id")  # A kit may declare its own id.
    clashes = fields & {*Packet.model_fields, *vars(Packet)}
    if clashes:
        raise ValueError(
            f"every packet has `{min(clashes)}`: "
            f"rename that field of {packet_type.__name__}, and give it an alias"
        )


def _check_tables(kit: Kit, packet_name: str) -> None:
    if not _can_tell_its_lines(kit):
        raise ValueError(
            f"the first table of {packet_name} holds its lines, "
            "so it must be a list of rows that have a Key field"
        )
    declared = kit.declared
    row_types = map(declared.row_type, declared.tables)
    keyed_types = [row_type for row_type in row_types if key_field(row_type)]
    for table in declared.tables:
        for slot in declared.columns(table):
            if slot.refers_to and slot.refers_to not in keyed_types:
                raise ValueError(
                    f"{slot.name} must refer to a table of {packet_name} that has a Key"
                )


def _can_tell_its_lines(kit: Kit) -> bool:
    """Whether the kit's first table can give each packet its own lines, each with an id."""
    first_table_name = kit.declared.lines
    table = kit.declared.tables.get(first_table_name)
    if not table:
        return False
    if table.shared:
        return False  # A `Shared[...]` table serves every packet.
    if kit.build:
        return True  # A kit that builds its own packets gives the lines their ids.
    return bool(key_field(kit.declared.row_type(table.name)))


def _check_amendments(kit: Kit) -> None:
    for kind in kit.amendments:
        for slot in slots_of(kind).values():
            if slot.type in (Decimal, int, float, date) and not slot.quoted:
                field = f"{kind.__name__}.{slot.name}"
                raise ValueError(
                    f"{field} must be Quoted[...], or it is not checked against a note"
                )


def _check_templates(kit: Kit) -> None:
    for name, texts in kit.templates.items():
        if isinstance(texts, str):
            raise ValueError(f"the templates of {name!r} must be a list")
    # Compiling the templates checks them, but is slow for a large kit, so a large kit's are
    # checked at their first use. Size is not measured. Having a `build` function is taken as a
    # sign of it, because the shipped kits, which are large, all have one.
    is_a_large_kit = kit.build is not None
    if not is_a_large_kit:
        templates.templates_of(kit)


def _every_line(
    rules: Rules, packet: Packet, amendments: Sequence[Amendment], allowance: Decimal | None
) -> list[Answer]:
    """Runs the rules, and refuses the packet unless they answer each of its lines once."""
    answers = list(rules(packet, amendments, allowance))
    answered = [answer.id for answer in answers]
    lines = packet.line_ids()
    if lines and sorted(answered) != sorted(lines):
        raise InputError(
            "the kit's rules must answer each line once: "
            f"{packet.id} has {excerpt(str(lines))}, and they answered {excerpt(str(answered))}"
        )
    return answers
