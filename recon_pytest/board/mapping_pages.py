"""The page on which a person says what a bundle's unknown columns, texts and files are."""

import json

from starlette.responses import Response

from ..core.errors import InputError, ReconError
from ..formats import files
from ..formats.bundles import survey
from ..formats.bundles.contents import holds_tables
from ..formats.bundles.headers import UNDECIDED
from ..formats.bundles.own_files import SETTINGS_FILE
from ..store import mapping
from .pages import Query, redirect
from .queue import Queue
from .review_pages import ReviewPages

READINGS = {
    "dates": ("Dates such as 03/04/2026 are", ("day-first", "month-first")),
    "decimal": ("The decimal mark is a", ("point", "comma")),
    "blanks": ("A blank under a filled cell means", ("above", "any")),
}


def _settings_text(queue: Queue) -> str:
    path = queue.stored.files / SETTINGS_FILE
    return files.read_typed(path, files.MAX_PACKET_BYTES) if path.exists() else ""


class MappingPages:
    def __init__(self, reviews: ReviewPages) -> None:
        self.reviews = reviews

    def show(self, query: Query) -> Response:
        queue = self.reviews.queue(query)
        contents, tables, loose, problem = None, [], [], None
        try:
            if any(map(holds_tables, queue.stored.files.iterdir())):
                _, contents = queue.finder.contents(queue.stored.files)
                tables = survey.tables(contents)
                loose = survey.loose(contents, tables)
                tables.sort(key=lambda table: all(each.is_decided for each in table.columns))
        except InputError as error:
            problem = queue.without_paths(str(error))
        return self.reviews.page(
            "mapping",
            queue,
            kits=queue.workspace.kit_names,
            contents=contents,
            tables=tables,
            loose=loose,
            problem=problem,
            readings=READINGS,
            text=_settings_text(queue),
        )

    def choose_kit(self, form: Query) -> Response:
        queue = self.reviews.queue(form)
        queue.stored.choose_kit(queue.workspace.kit(form["kit"]).name if form["kit"] else None)
        return redirect("/review/map", id=queue.stored.id)

    def save(self, form: Query) -> Response:
        """Each box has a hidden twin that gives its place in the settings, and its old value."""
        queue, marks = self.reviews.queue(form), {}
        boxes = zip(*map(form.fields.getlist, ("place", "was", "meaning")), strict=False)
        try:
            for place, was, meaning in boxes:
                *section, key = map(str, json.loads(place))
                if meaning not in ("", UNDECIDED, was):
                    marks[tuple(section), key] = meaning
            _, contents = queue.finder.contents(queue.stored.files)
            mapping.decide(queue.stored.files / SETTINGS_FILE, contents.tables, marks)
        except (InputError, ValueError, TypeError) as error:
            raise ReconError(queue.without_paths(str(error))) from None
        return redirect("/review", id=queue.stored.id)

    def save_text(self, form: Query) -> Response:
        """Whatever is wrong with it is shown as a refusal, beside the text to mend."""
        queue = self.reviews.queue(form)
        text = form["text"].replace("\r\n", "\n") + "\n"
        files.write_text(queue.stored.files / SETTINGS_FILE, text)
        return redirect("/review", id=queue.stored.id)
