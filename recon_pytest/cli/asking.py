"""Puts the questions about a bundle to a person in a terminal, one at a time."""

import sys
from collections.abc import Iterator
from textwrap import indent, wrap
from typing import TYPE_CHECKING

from ..core.text import columns, counted
from .common import say

if TYPE_CHECKING:
    from ..read.questions.question import Option, Question

MORE, SKIP = "more", "skip"
MOST_LINES, WIDTH = 40, 96


def prompt(text: str) -> str:
    """Raises EOFError when the input ends."""
    typed = input(text).strip()
    if not sys.stdin.isatty():  # a terminal shows what was typed by itself
        say(typed)
    return typed


def ask(question: "Question", number: int, total: int) -> str | None:
    """Gives the answer, or None if the person leaves the question as it is."""
    say(["", f"[{number} of {total}] {question.topic}", *_introduction(question)])
    options = [option for option in question.options if not option.is_rare]
    default = question.answer or question.proposal
    say(_menu(question, options))
    while True:
        typed = prompt(f"Answer [{default or SKIP}]: ")
        if typed == SKIP or not (typed or default):
            return None
        if typed == MORE:
            options += (option for option in question.options if option not in options)
            say(_menu(question, options))
            continue
        answer = _chosen(typed, options) or default or ""
        try:
            question.check(answer)
        except ValueError as error:
            say(f"{error}.")
        else:
            return answer


def _chosen(typed: str, options: "list[Option]") -> str:
    by_number = {str(number): option.value for number, option in enumerate(options, 1)}
    return by_number.get(typed, typed)


def _introduction(question: "Question") -> Iterator[str]:
    yield from wrap(question.asked, WIDTH)
    lines = [part for line in question.thing.splitlines() for part in wrap(line, WIDTH)]
    yield from (indent(line, "  | ") for line in lines[:MOST_LINES])
    if lines[MOST_LINES:]:
        yield f"  | and {counted(len(lines) - MOST_LINES, 'more line')}: open the file to see all"
    if question.place:
        yield f"  at {question.place}"


def _menu(question: "Question", options: "list[Option]") -> list[str]:
    rows = [(str(number), option.value, option.meaning) for number, option in enumerate(options, 1)]
    if len(options) < len(question.options):
        rows.append(("", MORE, f"show {len(question.options) - len(options)} other answers"))
    if question.is_open:
        rows.append(("", SKIP, "leave it open, so that its packets do not clear"))
    lines = list(columns(rows, "  "))
    if question.typed:
        lines.append(f"  Or type {question.typed}.")
    return lines
