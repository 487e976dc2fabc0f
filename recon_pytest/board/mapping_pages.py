"""The page on which a person checks how their files were read, and answers the questions."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from ..core import files
from ..core.calls import digest
from ..core.errors import InputError, explain
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.questions.answers import editing
from ..read.questions.question import Question
from .open_reviews import OpenReviews
from .pages import Paged, Query, redirect, redirect_keeping_name
from .places import pictures_of
from .queue import ALL_FILES, Queue

QUESTIONS_A_PAGE = 40
MOST_SETTLED_SHOWN = 300
WHOLE_FORM = ""
"""The name under which an error is kept if it belongs to no one field."""


class Field(NamedTuple):
    """A question, as the form shows it."""

    question: Question
    name: str
    chosen: str
    """The option that is selected."""
    typed: str
    """What is in the box for another answer. It takes the place of `chosen`."""
    error: str


def field_name(question: Question) -> str:
    return digest(repr(question.keys))


def _settings_text(queue: Queue) -> str:
    path = queue.stored.files / SETTINGS_FILE
    return files.read_any_encoding(path, files.MAX_PACKET_BYTES) if path.exists() else ""


def _field(question: Question, form: Query, errors: Mapping[str, str]) -> Field:
    """Builds a question's field, keeping what was chosen and typed if the form came back."""
    name = field_name(question)
    chosen = question.answer or question.proposal or ""
    if name in form.fields:
        chosen = form[name]
    return Field(question, name, chosen, form[f"{name}-typed"], errors.get(name, ""))


def _fields_by_topic(
    questions: Iterable[Question], form: Query, errors: Mapping[str, str]
) -> dict[str, list[Field]]:
    topics: dict[str, list[Field]] = {}
    for question in questions:
        topics.setdefault(question.topic, []).append(_field(question, form, errors))
    return topics


def _why_unreadable(queue: Queue) -> str | None:
    """Says why nothing at all can be read, if that is so."""
    if not queue.has_a_job:
        for name, path in queue.stored.named_files().items():
            if not path.stat().st_size:
                return f"the file {name} is empty"
    if queue.file_survey.problem:
        return queue.without_paths(queue.file_survey.problem).removeprefix(f"{ALL_FILES}: ")
    if queue.needs_mapping and not queue.file_survey.contents:
        # The files hold no tables to ask about, so the first packet's refusal gives the cause.
        return queue.reviewed(queue.source(1)).review.refusal
    return None


class MappingPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews

    def show(self, query: Query, errors: Mapping[str, str] | None = None) -> Response:
        queue = self.reviews.queue(query)
        errors = errors or {}
        questions = queue.file_survey.round.questions
        paged = Paged(queue.file_survey.round.open, query, QUESTIONS_A_PAGE)
        settled = [question for question in questions if not question.is_open]
        return self.reviews.page(
            "mapping",
            queue,
            400 if errors else 200,
            kits=queue.workspace.kits(),
            paged=paged,
            waiting=_fields_by_topic(paged.rows, query, errors),
            settled=_fields_by_topic(settled[:MOST_SETTLED_SHOWN], query, errors),
            refusals=[queue.without_paths(refusal) for refusal in queue.file_survey.round.refusals],
            problem=errors.get(WHOLE_FORM) or _why_unreadable(queue),
            errors=errors,
            person=query["by"] or query.person,
            pictures_of=partial(pictures_of, list(queue.stored.files.iterdir())),
            text=_settings_text(queue),
        )

    def choose_kit(self, form: Query) -> Response:
        stored = self.reviews.stored(form["id"])
        workspace = self.reviews.site.workspace
        stored.change(kit=workspace.kit(form["kit"]).name if form["kit"] else None)
        return redirect("/review/map", id=stored.id)

    def save(self, form: Query) -> Response:
        """Saves all of the form's answers, or none if any is faulty.

        The queue is shown next, unless new questions arise or the person asks to see the rows.
        """
        queue = self.reviews.queue(form)
        answers = []
        errors = {}
        if not form["by"]:
            errors["by"] = "Give your name, which is kept with your answers."
        for question in queue.file_survey.round.questions:
            name = field_name(question)
            answer = form[f"{name}-typed"] or form[name]
            is_on_the_form = name in form.fields or f"{name}-typed" in form.fields
            if not is_on_the_form or not question.is_changed_by(answer):
                continue
            try:
                question.check(answer)
            except ValueError as error:
                errors[name] = explain(error)
            answers.append((question, answer))
        errors = errors or _write(queue, answers, form["by"])
        if errors:
            return self.show(form, errors)

        still_open = self.reviews.queue(form).file_survey.round.open
        fields_shown = {name.removesuffix("-typed") for name in form.fields}
        has_new_questions = any(field_name(question) not in fields_shown for question in still_open)
        stays_here = form["again"] or has_new_questions
        return redirect_keeping_name(form, "/review/map" if stays_here else "/review")

    def save_text(self, form: Query) -> Response:
        """Saves the settings file as typed. Any fault is shown later, for a person to mend."""
        stored = self.reviews.stored(form["id"])
        text = form["text"].replace("\r\n", "\n") + "\n"
        stored.add_files([(SETTINGS_FILE, text.encode())])
        return redirect("/review/first", id=stored.id)


def _write(queue: Queue, answers: list[tuple[Question, str]], by: str) -> dict[str, str]:
    """Writes the answers to the settings file, and gives any error by its field's name."""
    contents = queue.file_survey.contents
    if not contents:
        return {WHOLE_FORM: "the files have changed since this page was shown"}
    try:
        with editing(queue.stored.files / SETTINGS_FILE, contents.tables) as settings:
            for question, answer in answers:
                settings.answer(question, answer, by)
    except InputError as error:
        return {WHOLE_FORM: error.cause}
    return {}
