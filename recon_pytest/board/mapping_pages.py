"""The page on which a person says what a bundle's unknown columns, texts and files are."""

import json
from collections import defaultdict
from itertools import islice

from starlette.responses import Response

from ..core import files
from ..core.errors import InputError, ReconError
from ..read import mapping
from ..read.bundles.contents import holds_tables
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.bundles.survey import Survey
from ..read.bundles.understood import Understood
from .pages import Query, redirect
from .queue import Queue
from .review_pages import ReviewPages

ROWS_SHOWN = 8


def _settings_text(queue: Queue) -> str:
    path = queue.stored.files / SETTINGS_FILE
    return files.read_typed(path, files.MAX_PACKET_BYTES) if path.exists() else ""


class MappingPages:
    def __init__(self, reviews: ReviewPages) -> None:
        self.reviews = reviews

    def show(self, query: Query) -> Response:
        queue = self.reviews.queue(query)
        choices, table, problem = [], None, None
        try:
            if any(map(holds_tables, queue.stored.files.iterdir())):
                kit, contents = queue.finder.contents(queue.stored.files)
                choices = Survey(kit, contents).choices()
                understood = Understood(contents, contents.tables.main)
                table = [[*understood.columns, "source"], *islice(understood.rows(), ROWS_SHOWN)]
        except InputError as error:
            problem = queue.without_paths(str(error))
        topics = defaultdict(list)
        for choice in choices:
            topics[choice.topic].append(choice)
        return self.reviews.page(
            "mapping",
            queue,
            kits=queue.workspace.kit_names,
            topics=topics,
            table=table,
            problem=problem,
            text=_settings_text(queue),
        )

    def choose_kit(self, form: Query) -> Response:
        queue = self.reviews.queue(form)
        queue.stored.change(kit=queue.workspace.kit(form["kit"]).name if form["kit"] else None)
        return redirect("/review/map", id=queue.stored.id)

    def save(self, form: Query) -> Response:
        """Each choice has its keys, its old value, a list to choose from and a box to type in."""
        queue = self.reviews.queue(form)
        boxes = zip(*map(form.fields.getlist, ("place", "was", "meaning", "typed")), strict=False)
        try:
            _, contents = queue.finder.contents(queue.stored.files)
            with mapping.editing(queue.stored.files / SETTINGS_FILE, contents.tables) as settings:
                for place, was, meaning, typed in boxes:
                    keys, value = tuple(map(str, json.loads(place))), typed.strip() or meaning
                    if value != was:
                        settings.decide(keys, value)
        except (InputError, ValueError, TypeError, IndexError) as error:
            raise ReconError(queue.without_paths(str(error))) from None
        return redirect("/review/map" if form["again"] else "/review", id=queue.stored.id)

    def save_text(self, form: Query) -> Response:
        """Whatever is wrong with it is shown as a refusal, beside the text to mend."""
        queue = self.reviews.queue(form)
        text = form["text"].replace("\r\n", "\n") + "\n"
        files.write_text(queue.stored.files / SETTINGS_FILE, text)
        return redirect("/review", id=queue.stored.id)
