"""`recon map` and `recon read`: how a bundle is understood."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ..core.errors import InputError, ReconError
from ..core.text import columns, counted, csv_text, excerpt, for_people
from . import asking, common
from .common import complain, tell

if TYPE_CHECKING:
    from ..core.kit import Kit
    from ..read.bundles.contents import Contents
    from ..read.questions.question import Question
    from ..read.questions.survey import Round

app = typer.Typer()
BundlePath = Annotated[Path, Argument(help="A folder, a workbook, a CSV file or a PDF.")]
MOST_LISTED = 40
"""The most refusals, or doubts about a file, that are printed."""


def _open(path: Path, kit_name: str | None, settings: Path | None) -> "tuple[Kit, Contents]":
    from ..measure.workspace import Workspace
    from ..read.bundles.contents import holds_tables
    from ..read.sources import Finder

    if not path.exists():
        raise InputError("no such file or folder", None, path)
    if not (path.is_dir() or holds_tables(path)):
        raise InputError("it is no folder, workbook, CSV file or PDF", None, path)
    if settings and not settings.exists():
        settings = None  # `recon map` is about to make it
    workspace = Workspace.here()
    named_kit = workspace.kit(kit_name) if kit_name else None
    kit, contents = Finder(workspace, named_kit, settings).contents(path)
    if not (contents.segments or contents.unread_sheets()):
        contents.require_headers()  # This raises a more exact error, if it can give one.
        raise InputError("it holds no table that can be read", None, path)
    return kit, contents


@app.command("map")
def map_(
    path: BundlePath,
    kit_name: common.KitName = None,
    settings: common.SettingsFile = None,
    by: Annotated[
        str | None,
        Option(metavar="NAME", help="Who answers. It also signs the answers in recon.toml."),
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
        Option(metavar="TITLE", help="Of a PDF's tables, read this one. Repeat it for several."),
    ] = None,
) -> None:
    """Say what the columns of a new kind of file mean, once.

    The answers are kept in recon.toml, beside the files, and later reviews use them.
    """
    from ..read.bundles.settings_files import settings_file
    from ..read.questions.answers import editing

    file = settings_file(path, settings)
    kit, contents = _open(path, kit_name, settings)
    if ask is None:
        ask = sys.stdin.isatty() and sys.stdout.isatty()
    if table or by:
        with editing(file, contents.tables) as editor:
            if table:
                editor.choose_tables(contents, table)
            if by:
                # When questions are asked, the person confirms each proposal at the prompt.
                # Otherwise `--by` also signs the proposals that stand in the file.
                editor.sign_unsigned(by, with_proposals=not ask)
    session = MapSession(kit, contents, file)
    if contents.settings.notices:
        tell(contents.settings.notices)
    if ask:
        session.ask(by or "", every=every)
    else:
        session.write_questions()


class MapSession:
    """One run of `recon map`, which asks its questions or writes them to the settings file."""

    def __init__(self, kit: "Kit", contents: "Contents", file: Path) -> None:
        self.kit = kit
        self.contents = contents
        self.file = file
        self.round = self._survey()

    def _survey(self) -> "Round":
        """Work out the questions afresh, with the answers that are now in the settings file."""
        from ..read.bundles.settings_files import read_settings
        from ..read.questions.survey import survey

        settings = read_settings(self.contents.tables, self.file)
        if settings != self.contents.settings:
            self.contents = self.contents.again(settings)
        return survey(self.kit, self.contents)

    def ask(self, by: str, *, every: bool) -> None:
        """Ask each question. Each answer is saved at once, so stopping half way loses none."""
        asked: set[tuple[str, ...]] = set()
        try:
            while waiting := self._waiting(asked, every=every):
                while not by:
                    by = asking.prompt("Your name, to keep with your answers: ")
                self._ask_until_one_changes_the_rest(waiting, asked, by)
                self.round = self._survey()
        except EOFError:
            self.round = self._survey()
        tell(["", *_columns(self.round.questions), *self._outcome()])
        if self.round.open:
            tell(
                f"Still open: {counted(len(self.round.open), 'question')}. `recon map` asks again."
            )

    def _waiting(self, asked: set[tuple[str, ...]], *, every: bool) -> "list[Question]":
        waiting = []
        for question in self.round.questions:
            is_wanted = question.is_open or (every and question.answer)
            if is_wanted and question.keys not in asked:
                waiting.append(question)
        return waiting

    def _ask_until_one_changes_the_rest(
        self, waiting: "list[Question]", asked: set[tuple[str, ...]], by: str
    ) -> None:
        """Ask in turn, adding to `asked`, until an answer may change which questions remain."""
        total = len(asked) + len(waiting)
        for question in waiting:
            asked.add(question.keys)
            answer = self._answer(question, len(asked), total, by)
            if question.changes_others(answer):
                return

    def _answer(self, question: "Question", number: int, total: int, by: str) -> str | None:
        """Ask until the answer is usable, and save it. Return None if the question is skipped."""
        from ..read.questions.answers import editing

        while True:
            answer = asking.ask(question, number, total)
            if answer is None or not question.is_changed_by(answer):
                return answer
            try:
                with editing(self.file, self.contents.tables) as editor:
                    editor.answer(question, answer, by)
            except InputError as error:
                tell(f"That answer cannot be used: {error.cause}.")
            else:
                return answer

    def write_questions(self) -> None:
        from ..read.questions.answers import editing

        with editing(self.file, self.contents.tables) as editor:
            for question in self.round.open:
                editor.offer(question)
        tell([*_columns(self.round.questions), *self._outcome()])
        if not self.round.open:
            return
        # A row gives the number of packets that a question concerns, the question's name, the
        # proposed answer, and some context. The column of context has no heading.
        count_heading = self.kit.words.packets  # such as "lots"
        headings = (count_heading, "needs a person", "proposal", "")
        rows = [headings]
        for question in self.round.open:
            name = excerpt(question.name, 50)
            # The last column quotes what the question is about. If that is nothing, or only
            # repeats the name, the question itself says more.
            context = excerpt(" ".join(question.shown_text.split()), 70)
            if not context or context.startswith(name):
                context = question.asked
            rows.append((str(question.packets or ""), name, _proposed(question), context))
        tell(["", *columns(rows)])
        lines = counted(len(self.round.open), "line")
        tell(f'{self.file} has {lines} for you. Replace each "?", and check the rest.')
        if any(question.proposal and question.is_sure for question in self.round.open):
            tell("Nothing clears on a proposal until you sign it: run this again with --by=NAME.")
        tell("Or answer them one by one: run `recon map` in a terminal, or with --ask.")

    def _outcome(self) -> list[str]:
        """Say what a review would now make of the files."""
        from ..read.questions.of_pdfs import PDF_TABLES

        lines = []
        tables = [question for question in self.round.questions if question.topic == PDF_TABLES]
        if len(tables) > 1:
            lines.append(f"{PDF_TABLES} (--table TITLE chooses):")
            lines += columns(
                [(table.name, table.answer, table.shown_text) for table in tables], "  "
            )
        if self.round.refusals:
            lines.append(
                "A review would refuse these. Correct the file, or change an answer with --all:"
            )
            lines += [f"  {refusal}" for refusal in self.round.refusals[:MOST_LISTED]]
        if self.round.is_settled:
            lines.append("Every column, sheet and file is accounted for.")
        if self.round.is_settled and self.round.to_rule_on:
            lines += self._still_to_rule_on()
        return lines

    def _still_to_rule_on(self) -> list[str]:
        """Say how many packets still need a person. Only a review can tell, so this runs one."""
        from ..review.job import ReviewJob
        from ..review.reports.causes import blockers

        settings = self.file if self.file.exists() else None
        job = ReviewJob([self.contents.path], kit=self.kit.name, settings=settings)
        waiting = sum(1 for reviewed in job.reviews() if blockers(reviewed.review))
        if not waiting:
            return []
        packets = self.kit.words.count_packets(waiting)
        return [f"Notes or pages of {packets} still need a person: `recon review` shows them."]


def _proposed(question: "Question") -> str:
    """Return a question's proposed answer, with a question mark if that is only a guess."""
    if not question.proposal:
        return ""
    if question.is_sure:
        return question.proposal
    return f"{question.proposal}?"


def _columns(questions: "list[Question]") -> list[str]:
    """Show how each table's headings are read."""
    tables: dict[str, list[tuple[str, str, str]]] = {}
    for question in questions:
        if question.is_a_column:
            row = (question.name, question.answer or "?", excerpt(question.shown_text, 60))
            tables.setdefault(question.topic, []).append(row)
    lines = []
    for topic, rows in tables.items():
        lines.append(f"{topic}:")
        lines += columns([("heading", "read as", "sample values"), *rows], "  ")
    return lines


@app.command()
def read(
    path: BundlePath,
    kit_name: common.KitName = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Which table to print.  [default: the main one]")
    ] = None,
    settings: common.SettingsFile = None,
) -> None:
    """Print a file's rows as they were understood.

    The rows are printed as CSV. Whatever was left out or doubted goes to stderr.
    """
    from ..read.bundles.understood import Understood

    _, contents = _open(path, kit_name, settings)
    tables = {known.name: known for known in contents.tables.tables}
    if table and table not in tables:
        raise ReconError(f"unknown table {table!r}; known: {', '.join(tables)}")
    understood = Understood(contents, tables[table] if table else contents.tables.main)
    if not understood.segments:
        raise InputError(f"it has no table {understood.table.name!r}", None, path)
    rows = [[*cells, for_people(str(source))] for *cells, source in understood.rows()]
    sys.stdout.write(csv_text([[*understood.columns, "source"], *rows]))
    doubts = list(understood.left_out())
    for doubt in doubts[:MOST_LISTED]:
        complain(doubt)
    if len(doubts) > MOST_LISTED:
        complain(f"and {len(doubts) - MOST_LISTED} more, which `recon map` lists")
