"""Amendments as a person writes them: `tolerance analyte=Boscalid limit=0.5`."""

import re
import shlex
from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from .. import values
from ..amendments import AddedRow, Amendment, Remark
from ..kit import Kit
from ..note import Note
from ..packets import Packet
from ..slots import Slot, slots_of
from ..values import squashed
from .checks import built, kind_named, subject_named
from .quotes import NUMBER, folded, readings, scale_of, unit_pattern


def written(amendment: Amendment, packet: Packet) -> str:
    """Subjects go by name, so that the text means the same whatever the order of the rows."""
    words = [amendment.kind]
    for name, slot in slots_of(type(amendment)).items():
        value = getattr(amendment, name)
        if value is not None and value != ():
            parts = (_shown(slot, each, packet) for each in (value if slot.many else [value]))
            words.append(f"{name}={shlex.quote('+'.join(parts))}")
    cells = amendment.cells if isinstance(amendment, AddedRow) else {}
    words += (f"{name}={shlex.quote(text)}" for name, text in cells.items())
    return " ".join(words)


def in_words(amendment: Amendment, packet: Packet) -> str:
    """For a reader who knows no syntax."""
    parts = []
    for name, slot in slots_of(type(amendment)).items():
        value = getattr(amendment, name)
        if value is not None and value != ():
            shown = (_shown(slot, each, packet) for each in (value if slot.many else [value]))
            unit = f" {next(iter(slot.units.sizes))}" if slot.units else ""
            parts.append(f"{name} {' and '.join(shown)}{unit}")
    cells = amendment.cells if isinstance(amendment, AddedRow) else {}
    parts += (f"{name} {text}" for name, text in cells.items())
    title = amendment.kind.replace("-", " ").capitalize()
    return f"{title}: {', '.join(parts)}." if parts else f"{title}."


def _shown(slot: Slot, value: object, packet: Packet) -> str:
    if slot.refers_to:
        name = next(each.name for each in packet.subjects(slot.refers_to) if each.id == value)
        return name.replace("+", " ")
    if isinstance(value, bool):
        return "yes" if value else "no"
    return values.plain(value) if isinstance(value, Decimal) else str(value)


def usage(kind: type[Amendment]) -> str:
    names = [*slots_of(kind), *(["COLUMN"] if kind is AddedRow else [])]
    return " ".join([kind.kind, *(f"{name}=…" for name in names)])


def parse(
    text: str, kit: Kit, packet: Packet, note: Note, names: Mapping[str, str] | None = None
) -> list[Amendment]:
    """Reads amendments that are separated by `;`. `names` gives the line that each id meant."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";")
    lexer.whitespace_split, lexer.commenters = True, ""
    statements: list[list[str]] = [[]]
    for word in lexer:
        if word == ";":
            statements.append([])
        else:
            statements[-1].append(word)
    amendments = []
    for name, *pairs in filter(None, statements):
        typed = {key.lower(): value for key, _, value in (pair.partition("=") for pair in pairs)}
        amendments.append(from_fields(kit, kind_named(kit, name), typed, packet, note, names))
    if not amendments:
        raise ValueError("it holds no amendment")
    return amendments


def from_fields(
    kit: Kit,
    kind: type[Amendment],
    typed: Mapping[str, str],
    packet: Packet,
    note: Note,
    names: Mapping[str, str] | None = None,
) -> Amendment:
    """An amendment from the text that a person gave for each field."""
    slots, fields = slots_of(kind), dict[str, object]()
    if kind is AddedRow:
        cells = dict(typed)
        fields = {"table": cells.pop("table", kit.declared.lines), "cells": cells}
        return built(kit, kind, fields, note, packet)
    for name, text in typed.items():
        if name not in slots:
            raise ValueError(f"{kind.kind} has no {name!r}: write {usage(kind)}")
        parts = text.split("+") if slots[name].many else [text]
        read = [_typed(slots[name], part.strip(), packet, note, names or {}) for part in parts]
        fields[name] = read if slots[name].many else read[0]
    return built(kit, kind, fields, note, packet)


def require_named(amendment: Amendment, packet: Packet, note: Note) -> None:
    """Catches a person's slip: a fact about one subject, from a note that names only others."""
    words = f" {_words(note.text)} "
    slots = () if isinstance(amendment, Remark) else slots_of(type(amendment)).values()
    for slot in (slot for slot in slots if slot.refers_to and not slot.many):
        subjects, chosen = packet.subjects(slot.refers_to), getattr(amendment, slot.name)
        named = [each.name for each in subjects if f" {_words(each.name)} " in words]
        for own in (each for each in subjects if each.id == chosen):
            spellings = (squashed(folded(name)) for name in (own.id, own.name, *own.aliases))
            if named and not any(each in squashed(words) for each in spellings):
                raise ValueError(f"its {slot.name} is {own.name}, but the note names {named[0]}")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


def _typed(slot: Slot, text: str, packet: Packet, note: Note, names: Mapping[str, str]) -> object:
    if slot.refers_to:
        subjects = packet.subjects(slot.refers_to)
        return subject_named(names.get(squashed(text), text), subjects).id
    if slot.type is date:
        return values.day(text)
    if slot.type is Decimal:
        return _figure(slot, text, note)
    return text.lower() if slot.choices else text


def _figure(slot: Slot, text: str, note: Note) -> Decimal:
    """Refuses a figure that differs from the note's only by a slipped point or unit."""
    typed, *_ = _amounts(slot, text, whole=True)
    stated = _amounts(slot, note.text, whole=False)
    for figure in stated if typed not in stated else ():
        if figure.normalize().as_tuple().digits == typed.normalize().as_tuple().digits:
            raise ValueError(f"its {slot.name} is {text}, but the note says {values.plain(figure)}")
    return typed


def _amounts(slot: Slot, text: str, *, whole: bool) -> list[Decimal]:
    unit = unit_pattern(slot.units).pattern if slot.units else "(?!)"
    pattern = re.compile(rf"(?<![\w-])({NUMBER})(?![\d-]) ?({unit})?")
    if whole and not pattern.fullmatch(folded(text)):
        raise ValueError(f"{text!r} is not a figure")
    amounts: list[Decimal] = []
    for digits, name in pattern.findall(folded(text)):
        scale = scale_of(name, slot.units) if name and slot.units else 1
        figures = [values.number(digits)] if whole else readings(digits)
        amounts += (figure * scale for figure in figures)
    return amounts
