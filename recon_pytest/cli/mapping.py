"""`recon map` and `recon read`: how a bundle is understood."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError, ReconError
from ..core.text import columns, counted, csv_text, excerpt
from . import asking, common
from .common import complain, say

if TYPE_CHECKING:
    from ..core.kit import Kit
    from ..read.bundles.contents import Contents
    from ..read.questions.question import Question
    from ..read.questions.survey import Round

app = typer.Typer()
BundlePath = Annotated[Path, Argument(help="A bundle: a folder, a workbook, a CSV file or a PDF.")]
MOST_DOUBTS = 40


def _open(path: Path, kit: str | None, settings: Path | None) -> "tuple[Kit, Contents]":
    from ..measure.workspace import Workspace
    from ..read.bundles.contents import holds_tables
    from ..read.sources import Finder

    if not (path.is_dir() or (path.exists() and holds_tables(path))):
        raise InputError("it is no folder, workbook, CSV file or PDF", None, path)
    workspace, given = Workspace.here(), settings if settings and settings.exists() else None
    found, contents = Finder(workspace, workspace.kit(kit) if kit else None, given).contents(path)
    if not (contents.segments or contents.unread_sheets()):
        contents.require_headers()
        raise InputError("it holds no table that can be read", None, path)
    return found, contents


@app.command("map")
def map_(
    path: BundlePath,
    kit: common.KitName = None,
    settings: common.SettingsFile = None,
    by: Annotated[
        str | None,
        Option(metavar="NAME", help="Who answers. It also signs answers that were typed."),
    ] = None,
    ask: Annotated[
        bool | None,
        Option(help="Ask one by one, or only write the questions.  [default: ask in a terminal]"),
    ] = None,
    every: Annotated[
        bool, Option("--all", help="Ask again about every sheet and column, and each answer.")
    ] = False,
    table: Annotated[
        list[str] | None,
        Option(metavar="TITLE", help="Of a PDF's tables, read only this one; repeatable."),
    ] = None,
) -> None:
    """Answer the questions about a new kind of file, once. The answers go into recon.toml."""
    from ..read.bundles.settings_files import settings_file
    from ..read.questions.answers import editing

    file = settings_file(path, settings)
    found, contents = _open(path, kit, settings)
    if table or by:
        with editing(file, contents.tables) as written:
            if table:
                written.choose_tables(contents, table)
            if by:
                written.sign_unsigned(by)
    sitting = Sitting(found, contents, file)
    if contents.settings.notices:
        say(contents.settings.notices)
    is_asked = sys.stdin.isatty() and sys.stdout.isatty() if ask is None else ask
    if is_asked:
        sitting.ask(by or "", every=every)
    else:
        sitting.write_questions()


class Sitting:
    """One run of `recon map`."""

    def __init__(self, kit: "Kit", contents: "Contents", file: Path) -> None:
        self.kit, self.contents, self.file = kit, contents, file
        self.round = self._survey()

    def _survey(self) -> "Round":
        from ..read.bundles.settings_files import read_settings
        from ..read.questions.survey import survey

        settings = read_settings(self.contents.tables, self.file)
        if settings != self.contents.settings:
            self.contents = self.contents.again(settings)
        return survey(self.kit, self.contents)

    def ask(self, by: str, *, every: bool) -> None:
        """Each answer is saved at once, so stopping half way loses none."""
        asked: set[tuple[str, ...]] = set()
        try:
            while waiting := self._waiting(asked, every=every):
                while not by:
                    by = asking.prompt("Your name, to keep with your answers: ")
                self._ask_until_one_changes_the_rest(waiting, asked, by)
                self.round = self._survey()
        except EOFError:
            self.round = self._survey()
        say(["", *_columns(self.round.questions), *self._outcome()])
        if self.round.open:
            say(f"Still open: {counted(len(self.round.open), 'question')}. `recon map` asks again.")

    def _waiting(self, asked: set[tuple[str, ...]], *, every: bool) -> "list[Question]":
        return [
            question
            for question in self.round.questions
            if question.keys not in asked and (question.is_open or (every and question.answer))
        ]

    def _ask_until_one_changes_the_rest(
        self, waiting: "list[Question]", asked: set[tuple[str, ...]], by: str
    ) -> None:
        total = len(asked) + len(waiting)
        for question in waiting:
            asked.add(question.keys)
            answer = self._answer(question, len(asked), total, by)
            if question.changes_others(answer):
                return

    def _answer(self, question: "Question", number: int, total: int, by: str) -> str | None:
        from ..read.questions.answers import editing

        while (answer := asking.ask(question, number, total)) not in (None, question.answer):
            try:
                with editing(self.file, self.contents.tables) as written:
                    written.answer(question, answer or "", by)
            except InputError as error:
                say(f"That answer cannot be used: {error.cause}.")
            else:
                break
        return answer

    def write_questions(self) -> None:
        from ..read.questions.answers import editing

        with editing(self.file, self.contents.tables) as written:
            for question in self.round.open:
                written.offer(question)
        say([*_columns(self.round.questions), *self._outcome()])
        if not self.round.open:
            return
        rows = [("packets", "needs a person", "proposal", "")]
        for question in self.round.open:
            name, thing = excerpt(question.name, 50), excerpt(" ".join(question.thing.split()), 70)
            if not thing or thing.startswith(name):
                thing = question.asked
            rows.append((str(question.packets or ""), name, _proposed(question), thing))
        say(["", *columns(rows)])
        lines = counted(len(self.round.open), "line")
        say(f'{self.file} has {lines} for you. Replace each "?", and check the rest.')
        say("Or answer them one by one: run `recon map` in a terminal, or with --ask.")

    def _outcome(self) -> Iterator[str]:
        from ..read.questions.of_pdfs import PDF_TABLES

        tables = [question for question in self.round.questions if question.topic == PDF_TABLES]
        if tables[1:]:
            yield f"{PDF_TABLES} (--table TITLE chooses):"
            yield from columns([(table.name, table.answer, table.thing) for table in tables], "  ")
        if self.round.refusals:
            yield "A review would refuse these. Correct the file, or change an answer with --all:"
            yield from (f"  {refusal}" for refusal in self.round.refusals[:MOST_DOUBTS])
        if self.round.is_settled:
            yield "Every column, sheet and file is accounted for."
        if self.round.is_settled and self.round.to_rule_on:
            packets = counted(self.round.to_rule_on, "packet")
            yield f"Notes or pages of {packets} may still need a person: `recon review` shows them."


def _proposed(question: "Question") -> str:
    if not question.proposal:
        return ""
    return question.proposal if question.is_sure else f"{question.proposal}?"


def _columns(questions: "list[Question]") -> Iterator[str]:
    """How each table's headings are read."""
    tables: dict[str, list[tuple[str, str, str]]] = {}
    for question in questions:
        if question.is_a_column:
            row = (question.name, question.answer or "?", excerpt(question.thing, 60))
            tables.setdefault(question.topic, []).append(row)
    for topic, rows in tables.items():
        yield f"{topic}:"
        yield from columns([("heading", "read as", "sample values"), *rows], "  ")


@app.command()
def read(
    path: BundlePath,
    kit: common.KitName = None,
    table: Annotated[str | None, Option(metavar="NAME", help="[default: the kit's first]")] = None,
    settings: common.SettingsFile = None,
) -> None:
    """Print a table as it was understood, as CSV. What is left out or doubted goes to stderr."""
    from ..read.bundles.understood import Understood

    _, contents = _open(path, kit, settings)
    tables = {each.name: each for each in contents.tables.tables}
    if table and table not in tables:
        raise ReconError(f"unknown table {table!r}; known: {', '.join(tables)}")
    understood = Understood(contents, tables[table] if table else contents.tables.main)
    if not understood.segments:
        raise InputError(f"it has no table {understood.table.name!r}", None, path)
    sys.stdout.write(csv_text([[*understood.columns, "source"], *understood.rows()]))
    doubts = list(understood.left_out())
    for doubt in doubts[:MOST_DOUBTS]:
        complain(doubt)
    if doubts[MOST_DOUBTS:]:
        complain(f"and {len(doubts) - MOST_DOUBTS} more, which `recon map` lists")
