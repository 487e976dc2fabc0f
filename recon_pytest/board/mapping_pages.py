"""The page on which a person answers the questions about their files."""

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from starlette.responses import Response

from ..core import files
from ..core.calls import digest
from ..core.errors import InputError, explain
from ..read.bundles.contents import Contents, holds_tables
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.bundles.understood import Understood
from ..read.questions.answers import editing
from ..read.questions.question import Question
from ..read.questions.survey import Round, survey
from .pages import Query, redirect
from .places import pictures_of
from .queue import Queue
from .review_pages import PERSON, ReviewPages

ROWS_SHOWN, MOST_SHOWN = 8, 300


class Field(NamedTuple):
    """A question, as the form shows it."""

    question: Question
    name: str
    chosen: str
    typed: str
    error: str


def _name_of(question: Question) -> str:
    return digest(repr(question.keys))


def _settings_text(queue: Queue) -> str:
    path = queue.stored.files / SETTINGS_FILE
    return files.read_typed(path, files.MAX_PACKET_BYTES) if path.exists() else ""


def _field(question: Question, form: Query, errors: Mapping[str, str]) -> Field:
    """A form that was sent back keeps all that was chosen and typed."""
    name = _name_of(question)
    chosen = form[name] if name in form.fields else question.answer or question.proposal or ""
    return Field(question, name, chosen, form[f"{name}-typed"], errors.get(name, ""))


def _first_rows(contents: Contents) -> dict[str, list[list[str]]]:
    """The start of each table, as it is understood."""
    tables = {}
    for table in contents.tables.tables:
        understood = Understood(contents, table)
        if rows := list(islice(understood.rows(), ROWS_SHOWN)):
            tables[table.name] = [[*understood.columns, "source"], *rows]
    return tables


class MappingPages:
    def __init__(self, reviews: ReviewPages) -> None:
        self.reviews = reviews

    def show(self, query: Query, errors: Mapping[str, str] | None = None) -> Response:
        queue = self.reviews.queue(query)
        errors = errors or {}
        asked = Round([], [], 0)
        tables = {}
        problem = errors.get("")
        try:
            if any(map(holds_tables, queue.stored.files.iterdir())):
                kit, contents = queue.finder.contents(queue.stored.files)
                asked = survey(kit, contents)
                tables = _first_rows(contents)
        except InputError as error:
            problem = queue.without_paths(str(error))
        waiting: dict[str, list[Field]] = {}
        settled: dict[str, list[Field]] = {}
        for question in sorted(asked.questions, key=lambda one: not one.is_open)[:MOST_SHOWN]:
            topics = waiting if question.is_open else settled
            topics.setdefault(question.topic, []).append(_field(question, query, errors))
        uploaded = list(queue.stored.files.iterdir())
        return self.reviews.page(
            "mapping",
            queue,
            400 if errors else 200,
            kits=queue.workspace.kit_names,
            waiting=waiting,
            settled=settled,
            refusals=[queue.without_paths(refusal) for refusal in asked.refusals],
            tables=tables,
            problem=problem,
            errors=errors,
            person=query["by"] or query.person,
            pictures_of=lambda place: pictures_of(uploaded, place),
            text=_settings_text(queue),
        )

    def choose_kit(self, form: Query) -> Response:
        queue = self.reviews.queue(form)
        queue.stored.change(kit=queue.workspace.kit(form["kit"]).name if form["kit"] else None)
        return redirect("/review/map", id=queue.stored.id)

    def save(self, form: Query) -> Response:
        """Saves every answer or none. It goes on to the queue unless they raise new questions."""
        queue = self.reviews.queue(form)
        kit, contents = queue.finder.contents(queue.stored.files)
        answers = []
        errors = {} if form["by"] else {"by": "Give your name, which is kept with your answers."}
        for question in survey(kit, contents).questions:
            name = _name_of(question)
            answer = form[f"{name}-typed"] or form[name]
            if name not in form.fields or answer == question.answer:
                continue
            try:
                question.check(answer)
            except ValueError as error:
                errors[name] = explain(error)
            answers.append((question, answer))
        errors = errors or self._write(queue, contents, answers, form["by"])
        if errors:
            return self.show(form, errors)
        still_open = survey(*queue.finder.contents(queue.stored.files)).open
        has_new = any(_name_of(question) not in form.fields for question in still_open)
        path = "/review/map" if form["again"] or has_new else "/review"
        response = redirect(path, id=queue.stored.id)
        response.set_cookie(PERSON, quote(form["by"]), httponly=True, samesite="strict")
        return response

    def _write(
        self, queue: Queue, contents: Contents, answers: list[tuple[Question, str]], by: str
    ) -> dict[str, str]:
        """Gives the error, if the answers together are not sound."""
        try:
            with editing(queue.stored.files / SETTINGS_FILE, contents.tables) as settings:
                for question, answer in answers:
                    settings.answer(question, answer, by)
        except InputError as error:
            return {"": error.cause}
        return {}

    def save_text(self, form: Query) -> Response:
        """Whatever is wrong with it is shown as a refusal, beside the text to mend."""
        queue = self.reviews.queue(form)
        text = form["text"].replace("\r\n", "\n") + "\n"
        files.write_text(queue.stored.files / SETTINGS_FILE, text)
        return redirect("/review", id=queue.stored.id)
