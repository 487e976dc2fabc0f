"""The pages on which a person starts a review, changes its files, or deletes it."""

import hashlib
import secrets
from pathlib import Path

from starlette.responses import Response

from ..core.errors import ReconError
from ..measure import shipped
from ..measure.workspace import Workspace
from ..read.bundles.contents import holds_tables
from ..read.bundles.own_files import SETTINGS_FILE
from ..read.bundles.understood import all_segments
from ..review import stored_reviews
from ..review.stored_reviews import StoredReview
from .open_reviews import OpenReviews
from .pages import NotFoundError, Paged, Query, redirect
from .queue import finder_for

REVIEWS_A_PAGE = 30
MOST_MAPPINGS_TRIED = 8


class UploadPages:
    def __init__(self, reviews: OpenReviews) -> None:
        self.reviews = reviews
        self.site = reviews.site
        self._made_by_form: dict[str, StoredReview] = {}
        """Each review that was created, by the digest of the form that created it."""

    def start(self, query: Query, error: str | None = None) -> Response:
        kits = self.site.workspace.kits()
        return self.site.page(
            "upload",
            400 if error else 200,
            kits=kits,
            samples=[kit for kit in kits if kit.name in shipped.KITS],
            paged=Paged(self.reviews.all(), query, REVIEWS_A_PAGE),
            words_of=self.reviews.words_of,
            once=secrets.token_hex(8),
            form=query,
            error=error,
        )

    def upload(self, form: Query) -> Response:
        """Creates a review. A form that is sent twice, as by a double click, creates only one."""
        form_digest = _digest_of(form)
        # `once` is a random token, which differs each time that the page of the form is shown.
        stored = self._made_by_form.get(form_digest) if form["once"] else None
        if not (stored and stored.about_file.exists()):
            try:
                stored = self._sample(form["sample"]) if form["sample"] else self._create(form)
            except ReconError as error:
                return self.start(form, str(error))
            self._made_by_form[form_digest] = stored
        return redirect("/review/first", id=stored.id)

    def first_step(self, query: Query) -> Response:
        """Goes to the questions about the files, or past them if there are none."""
        stored = self.reviews.stored(query["id"])
        needs_mapping = not stored.about.signed and self.reviews.queue_of(stored).needs_mapping
        return redirect("/review/map" if needs_mapping else "/review", id=stored.id)

    def _create(self, form: Query) -> StoredReview:
        workspace = self.site.workspace
        kit = workspace.kit(form["kit"]).name if form["kit"] else None
        earlier = self.reviews.all()
        stored = stored_reviews.create(workspace.root, form.files, kit, form["title"])
        _reuse_a_mapping(workspace, stored, earlier)
        return stored

    def _sample(self, kit: str) -> StoredReview:
        if kit not in shipped.KITS:
            raise ReconError("there is no such sample")
        workspace = self.site.workspace
        paths = sorted((shipped.HOME / "examples" / kit).glob("*.*"))
        files = [(path.name, path.read_bytes()) for path in paths]
        title = f"Sample: {workspace.kit(kit).words.job.lower()}"
        return stored_reviews.create(workspace.root, files, kit, title, is_a_sample=True)

    def copy_packet(self, form: Query) -> Response:
        """Makes a review of one packet of a set."""
        workspace = self.site.workspace
        packets = workspace.existing_set(workspace.kit(form["kit"]), form["set"])
        if form["packet"] not in packets.paths:
            raise NotFoundError(f"{packets} has no such packet")
        paths = [packets.paths[form["packet"]]]
        if packets.kit.register:
            register_name, _ = packets.kit.register
            paths.append(packets.folder / register_name)
        files = [(path.name, path.read_bytes()) for path in paths if path.exists()]
        is_invented = packets.recipe is not None
        stored = stored_reviews.create(
            workspace.root, files, packets.kit.name, is_a_sample=is_invented
        )
        return redirect("/review/ask" if self.site.live else "/review/packet", id=stored.id, n=1)

    def files(self, query: Query, error: str | None = None) -> Response:
        stored = self.reviews.stored(query["id"])
        stored.require_open()
        sizes = {}
        for name, path in stored.named_files().items():
            if name != SETTINGS_FILE:
                sizes[name] = path.stat().st_size
        status = 400 if error else 200
        return self.site.page("files", status, stored=stored, sizes=sizes, error=error)

    def change_files(self, form: Query) -> Response:
        stored = self.reviews.stored(form["id"])
        self.reviews.require_idle(stored)
        try:
            if form["remove"]:
                stored.remove_file(form["remove"])
                return redirect("/review/files", id=stored.id)
            if stored.about.is_a_sample:  # the project's holds would not reach the added packets
                raise ReconError("a sample takes no other files: start a new review with them")
            stored.add_files(form.files)
        except ReconError as error:
            return self.files(form, str(error))
        return redirect("/review/first", id=stored.id)

    def delete(self, form: Query) -> Response:
        stored = self.reviews.stored(form["id"])
        agreed_to_delete_a_signed_review = bool(form["signed"])
        if stored.about.signed and not agreed_to_delete_a_signed_review:
            raise ReconError("this review has been signed since that page was shown: open it again")
        self.reviews.delete(stored)
        return redirect("/review")


def _digest_of(form: Query) -> str:
    content = hashlib.sha256(repr(form.fields.multi_items()).encode())
    for name, data in form.files:
        content.update(name.encode() + hashlib.sha256(data).digest())
    return content.hexdigest()


def _reuse_a_mapping(workspace: Workspace, new: StoredReview, earlier: list[StoredReview]) -> None:
    """Copies the answers of the latest review whose main table has the very same headings."""
    if (new.files / SETTINGS_FILE).exists() or not any(map(holds_tables, new.files.iterdir())):
        return
    # Reviews with the same answers are tried only once, as the latest of them.
    by_settings: dict[bytes, StoredReview] = {}
    for old in earlier:
        settings = old.files / SETTINGS_FILE
        if settings.exists() and not old.about.is_a_sample:
            by_settings.setdefault(settings.read_bytes(), old)

    for content, old in list(by_settings.items())[:MOST_MAPPINGS_TRIED]:
        kit = new.about.kit or old.about.kit or old.about.found_kit
        settings = old.files / SETTINGS_FILE
        headings = _main_headings(workspace, kit, new.files, settings)
        if headings and headings == _main_headings(workspace, kit, old.files, settings):
            new.add_files([(SETTINGS_FILE, content)])
            new.change(kit=kit, read_like=old.about.title)
            return


def _main_headings(
    workspace: Workspace, kit: str | None, folder: Path, settings: Path
) -> set[frozenset[str]]:
    """Gives the headings of each sheet that is read as the main table, with these settings.

    The set is empty if the files cannot be read.
    """
    try:
        finder = finder_for(workspace, kit)
        finder.settings = settings
        _, contents = finder.contents(folder)
        segments = all_segments(contents)
    except ReconError:
        return set()
    main = [segment for segment in segments if segment.table is contents.tables.main]
    return {frozenset(segment.header.headings) for segment in main if not segment.header.lacking}
