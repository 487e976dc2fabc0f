"""A kit's arms: its baselines, the built-in arms, and the user's own."""

from dataclasses import replace
from functools import cache

from ..arm import Arm, Floor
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
    """Gives every arm of a kit by its name."""
    arms: dict[str, Answerer] = {}
    for name, floor in kit.floors.items():
        arms[name] = FloorArm(name, floor=floor)
    built_in = _FOR_NOTES if kit.reads_notes else (MODEL,)
    for arm in built_in:
        arms[arm.name] = arm
    for declared in kit.own_arms:
        if declared.name in arms:
            raise ReconError(f"{kit.name} already has an arm {declared.name}")
        if declared.like and declared.like not in arms:
            raise ReconError(
                f"{kit.name} has no arm {declared.like} for {declared.name} to be like"
            )
        arms[declared.name] = _users_arm(declared, arms)
    return arms


def _users_arm(declared: Arm, arms: dict[str, Answerer]) -> Answerer:
    name = declared.name
    function = declared.function
    if declared.like:
        return replace(arms[declared.like], name=name, prompt=declared.prompt)
    if isinstance(function, Floor):
        return FloorArm(name, floor=function)
    if declared.version is None:
        return Pipeline(name, function=function)
    version = str(declared.version)
    return FunctionArm(name, version=version, depends=declared.depends, function=function)


def arm_named(kit: Kit, name: str) -> Answerer:
    arms = arms_of(kit)
    if name not in arms:
        raise ReconError(f"unknown arm {name!r} for {kit.name}; known: {', '.join(arms)}")
    return arms[name]


def free_arms(kit: Kit) -> list[Answerer]:
    """Gives the arms that cost nothing, which are graded without being asked for."""
    arms = [arm for arm in arms_of(kit).values() if not arm.is_paid]
    if not kit.amendments and NOTE_PATTERNS in arms:
        arms.remove(NOTE_PATTERNS)  # with no amendments, it could read no fact
    return arms


def default_arm(kit: Kit, live: bool) -> Answerer:
    """Gives the arm that reviews a packet when the user names none."""
    if live:
        return NOTE_MODEL if kit.amendments else MODEL
    if kit.reads_notes:
        return NOTE_PATTERNS
    free = free_arms(kit)
    if not free:
        return MODEL
    return free[-1]  # the free arm that was declared last
