"""Amendments as a person writes them: `tolerance analyte=Boscalid limit=0.5`."""

import re
import shlex
from collections.abc import Iterator, Mapping
from datetime import date
from decimal import Decimal

from .. import values
from ..amendments import AddedRow, Amendment, Remark
from ..kit import Kit
from ..note import Note
from ..packets import Packet, Subject
from ..slots import Slot, slots_of
from ..values import squashed
from .checks import build_amendment, kind_named, subject_named
from .quotes import NUMBER, folded, possible_values, scale_of, unit_pattern


def written(amendment: Amendment, packet: Packet) -> str:
    """Writes an amendment in the syntax that `parse` reads."""
    words = [amendment.kind]
    for name, _, texts in _given_fields(amendment, packet):
        words.append(f"{name}={shlex.quote('+'.join(texts))}")
    if isinstance(amendment, AddedRow):
        for name, text in amendment.cells.items():
            words.append(f"{name}={shlex.quote(text)}")
    return " ".join(words)


def in_words(text: str, kinds: Mapping[str, type[Amendment]]) -> list[str]:
    """Turns each amendment in `text` into a sentence, for a reader who does not know the syntax.

    It needs no packet, so it also serves a stored review, and a ruling that no longer fits.
    """
    slots_by_kind = {squashed(name): slots_of(kind) for name, kind in kinds.items()}
    sentences = []
    for kind_name, *pairs in _statements(text):
        slots = slots_by_kind.get(squashed(kind_name), {})
        parts = []
        for pair in pairs:
            name, _, value = pair.partition("=")
            value_in_words = _value_in_words(slots.get(name.lower()), value)
            parts.append(f"{name.replace('_', ' ')} {value_in_words}")
        title = kind_name.replace("-", " ").capitalize()
        sentences.append(f"{title}: {', '.join(parts)}." if parts else f"{title}.")
    return sentences


def _value_in_words(slot: Slot | None, value: str) -> str:
    if not slot:
        return value
    if slot.many:
        value = value.replace("+", " and ")
    # A number that is written with no unit is in its slot's first unit.
    if slot.units and re.fullmatch(NUMBER, value):
        first_unit = next(iter(slot.units.sizes))
        return f"{value} {first_unit}"
    return value


def _given_fields(amendment: Amendment, packet: Packet) -> Iterator[tuple[str, Slot, list[str]]]:
    """Yields each field that is not empty: its name, its slot, and its values as text."""
    for name, slot in slots_of(type(amendment)).items():
        value = getattr(amendment, name)
        if value is None or value == ():
            continue
        items = value if slot.many else [value]
        yield name, slot, [_as_text(slot, item, packet) for item in items]


def _as_text(slot: Slot, value: object, packet: Packet) -> str:
    if slot.refers_to:
        # A subject goes by name, so that the text means the same whatever the order of the rows.
        subjects = packet.subjects(slot.refers_to)
        name = next(subject.name for subject in subjects if subject.id == value)
        return name.replace("+", " ")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return values.plain(value)
    return str(value)


def usage(kind: type[Amendment]) -> str:
    """Shows how to write a kind of amendment, as in `tolerance analyte=… limit=…`."""
    words = [kind.kind]
    for name in slots_of(kind):
        words.append(f"{name}=…")
    if kind is AddedRow:
        words.append("COLUMN=…")
    return " ".join(words)


def parse(
    text: str, kit: Kit, packet: Packet, note: Note, names: Mapping[str, str] | None = None
) -> list[Amendment]:
    """Reads amendments that are separated by `;`.

    `names` maps an id such as R1 to the name that it stood for when the text was written, since the
    rows may have been reordered since.
    """
    amendments = []
    for kind_name, *pairs in _statements(text):
        typed = {}
        for pair in pairs:
            name, _, value = pair.partition("=")
            typed[name.lower()] = value
        kind = kind_named(kit, kind_name)
        amendments.append(from_fields(kit, kind, typed, packet, note, names))
    if not amendments:
        raise ValueError("it holds no amendment")
    return amendments


def _statements(text: str) -> list[list[str]]:
    """Splits text into statements, and each statement into words, as a shell would."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";")
    lexer.whitespace_split = True
    lexer.commenters = ""
    statements: list[list[str]] = [[]]
    for word in lexer:
        if word == ";":
            statements.append([])
        else:
            statements[-1].append(word)
    return [words for words in statements if words]


def from_fields(
    kit: Kit,
    kind: type[Amendment],
    typed: Mapping[str, str],
    packet: Packet,
    note: Note,
    names: Mapping[str, str] | None = None,
) -> Amendment:
    """Builds an amendment from the text that a person gave for each field."""
    if kind is AddedRow:
        cells = dict(typed)
        table = cells.pop("table", kit.declared.lines)
        return build_amendment(kit, kind, {"table": table, "cells": cells}, note, packet)

    names = names or {}
    slots = slots_of(kind)
    fields: dict[str, object] = {}
    for name, text in typed.items():
        if name not in slots:
            raise ValueError(f"{kind.kind} has no {name!r}: write {usage(kind)}")
        slot = slots[name]
        if slot.many:
            fields[name] = [_read(slot, part, packet, note, names) for part in text.split("+")]
        else:
            fields[name] = _read(slot, text, packet, note, names)
    return build_amendment(kit, kind, fields, note, packet)


def _read(slot: Slot, text: str, packet: Packet, note: Note, names: Mapping[str, str]) -> object:
    text = text.strip()
    if slot.refers_to:
        name = names.get(squashed(text), text)
        return subject_named(name, packet.subjects(slot.refers_to)).id
    if slot.type is date:
        return values.day(text)
    if slot.type is Decimal:
        amount = _typed_amount(slot, text)
        _refuse_a_slip(slot, text, amount, note)
        return amount
    if slot.choices:
        return text.lower()
    return text


def _amount_pattern(slot: Slot) -> re.Pattern[str]:
    """Returns a pattern with two groups: a number, and any of the slot's units after it."""
    unit = "(?!)"  # This matches nothing.
    if slot.units:
        unit = unit_pattern(slot.units).pattern
    number = rf"(?<![\w-])({NUMBER})(?![\d-])"  # not a part of an id, a date or a range
    return re.compile(rf"{number} ?({unit})?")


def _scale(slot: Slot, unit: str | None) -> Decimal:
    if unit and slot.units:
        return scale_of(unit, slot.units)
    return Decimal(1)


def _typed_amount(slot: Slot, text: str) -> Decimal:
    match = _amount_pattern(slot).fullmatch(folded(text))
    if not match:
        raise ValueError(f"{text!r} is not a figure")
    digits, unit = match.groups()
    return values.number(digits) * _scale(slot, unit)


def _refuse_a_slip(slot: Slot, text: str, typed: Decimal, note: Note) -> None:
    """Refuses a typed amount that has the same digits as an amount in the note, but another size.

    That suggests a misplaced decimal point or a wrong unit, as in 5 for 0.5.
    """
    in_note = []
    for digits, unit in _amount_pattern(slot).findall(folded(note.text)):
        scale = _scale(slot, unit)
        for value in possible_values(digits):
            in_note.append(value * scale)
    if typed in in_note:
        return
    for amount in in_note:
        if _significant_digits(amount) == _significant_digits(typed):
            raise ValueError(f"its {slot.name} is {text}, but the note says {values.plain(amount)}")


def _significant_digits(number: Decimal) -> tuple[int, ...]:
    return number.normalize().as_tuple().digits


def require_named(amendment: Amendment, packet: Packet, note: Note) -> None:
    """Raises ValueError if a fact is about one subject, but its note names only other subjects.

    That suggests that the person who made the ruling chose the wrong subject.
    """
    if isinstance(amendment, Remark):
        return
    note_words = _words(note.text)
    for slot in slots_of(type(amendment)).values():
        if not slot.refers_to or slot.many:
            continue
        subjects = packet.subjects(slot.refers_to)
        names_in_note = [subject.name for subject in subjects if _words(subject.name) in note_words]
        if not names_in_note:
            continue
        chosen_id = getattr(amendment, slot.name)
        for subject in subjects:
            if subject.id == chosen_id and not _is_mentioned(subject, note_words):
                raise ValueError(
                    f"its {slot.name} is {subject.name}, but the note names {names_in_note[0]}"
                )


def _is_mentioned(subject: Subject, note_words: str) -> bool:
    """Whether the note has any spelling of the subject, even inside another word."""
    letters = squashed(note_words)
    spellings = (subject.id, subject.name, *subject.aliases)
    return any(squashed(folded(spelling)) in letters for spelling in spellings)


def _words(text: str) -> str:
    """Returns the words with a space around each, so that `in` finds only whole words."""
    words = re.findall(r"[^\W_]+", folded(text))
    return f" {' '.join(words)} "
