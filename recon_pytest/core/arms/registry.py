"""A kit's arms: its floors, the built-in ones, and the user's own."""

from dataclasses import replace
from functools import cache

from ..arm import Floor
from ..errors import ReconError
from ..kit import Kit
from .free import FloorArm, TemplateArm
from .note_model import NoteModel
from .protocol import Answerer
from .whole_packet import Blind, FunctionArm, Pipeline, WholePacket

NOTE_PATTERNS = TemplateArm("note-patterns")
MODEL = WholePacket("model")
NOTE_MODEL = NoteModel("note-model")
_FOR_NOTES = (NOTE_PATTERNS, MODEL, Blind("model-blind"), NOTE_MODEL)


@cache
def arms_of(kit: Kit) -> dict[str, Answerer]:
    arms: dict[str, Answerer] = {
        name: FloorArm(name, floor=each) for name, each in kit.floors.items()
    }
    arms |= {arm.name: arm for arm in (_FOR_NOTES if kit.reads_notes else [MODEL])}
    for own in kit.own_arms:
        if own.name in arms:
            raise ReconError(f"{kit.name} already has an arm {own.name}")
        if own.like and own.like not in arms:
            raise ReconError(f"{kit.name} has no arm {own.like} for {own.name} to be like")
        if own.like:
            arms[own.name] = replace(arms[own.like], name=own.name, prompt=own.prompt)
        elif isinstance(own.function, Floor):
            arms[own.name] = FloorArm(own.name, floor=own.function)
        elif own.version is None:
            arms[own.name] = Pipeline(own.name, function=own.function)
        else:
            arms[own.name] = FunctionArm(
                own.name, version=str(own.version), depends=own.depends, function=own.function
            )
    return arms


def arm_named(kit: Kit, name: str) -> Answerer:
    if name not in arms_of(kit):
        raise ReconError(f"unknown arm {name!r} for {kit.name}; known: {', '.join(arms_of(kit))}")
    return arms_of(kit)[name]


def free_arms(kit: Kit) -> list[Answerer]:
    """Those that are graded unasked. With no amendments, note-patterns would only refer."""
    free = (arm for arm in arms_of(kit).values() if not arm.recorded)
    return [arm for arm in free if kit.amendments or arm is not NOTE_PATTERNS]


def default_arm(kit: Kit, live: bool) -> Answerer:
    if live:
        return NOTE_MODEL if kit.amendments else MODEL
    return NOTE_PATTERNS if kit.reads_notes else [MODEL, *free_arms(kit)][-1]
