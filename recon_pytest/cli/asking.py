"""Puts the questions about a bundle to a person in a terminal, one at a time."""

import sys
from textwrap import indent, wrap
from typing import TYPE_CHECKING

from ..core.text import columns, counted
from .common import say, tell

if TYPE_CHECKING:
    from ..read.questions.question import Option, Question

MORE = "more"
SKIP = "skip"
MOST_LINES = 40
WIDTH = 96


def prompt(text: str) -> str:
    """Gives what the person types. Raises EOFError when the input ends."""
    typed = input(text).strip()
    if not sys.stdin.isatty():  # A terminal echoes what is typed, but a pipe does not.
        say(typed)
    return typed


def ask(question: "Question", number: int, total: int) -> str | None:
    """Gives the answer, or None if the person leaves the question as it is."""
    tell(["", f"[{number} of {total}] {question.topic}", *_introduction(question)])
    options = [option for option in question.options if not option.is_rare]
    default = question.answer or question.proposal
    say(_menu(question, options))
    while True:
        typed = prompt(f"Answer [{default or SKIP}]: ")
        has_no_answer = not typed and not default
        if typed == SKIP or has_no_answer:
            return None
        if typed == MORE:
            options += [option for option in question.options if option not in options]
            say(_menu(question, options))
            continue
        answer = _chosen(typed, options) or default or ""  # Enter alone takes the default.
        try:
            question.check(answer)
        except ValueError as error:
            say(f"{error}.")
        else:
            return answer


def _chosen(typed: str, options: "list[Option]") -> str:
    """Gives the answer that has the typed number in the menu, or else the text as it was typed."""
    by_number = {str(number): option.value for number, option in enumerate(options, 1)}
    return by_number.get(typed, typed)


def _introduction(question: "Question") -> list[str]:
    """Gives the question, and under it the text or the values that it is about."""
    quoted = []
    for line in question.shown_text.splitlines():
        quoted += wrap(line, WIDTH)
    lines = wrap(question.asked, WIDTH)
    lines += [indent(line, "  | ") for line in quoted[:MOST_LINES]]
    if len(quoted) > MOST_LINES:
        more = counted(len(quoted) - MOST_LINES, "more line")
        lines.append(f"  | and {more}: open the file to see all")
    if question.is_unconfirmed:
        lines.append(f"  `{question.answer}` was proposed, and nobody has confirmed it.")
    if question.place:
        lines.append(f"  at {question.place}")
    return lines


def _menu(question: "Question", options: "list[Option]") -> list[str]:
    rows = [(str(number), option.value, option.meaning) for number, option in enumerate(options, 1)]
    if len(options) < len(question.options):
        others = counted(len(question.options) - len(options), "other answer")
        rows.append(("", MORE, f"show {others}"))
    if question.is_open:
        rows.append(("", SKIP, "leave it open, so that nothing it concerns can clear"))
    lines = columns(rows, "  ")
    if question.typed:
        lines.append(f"  Or type {question.typed}.")
    return lines
