"""`recon init --update`: renews what was copied and never edited, and migrates what is stored."""

from collections.abc import Iterator
from pathlib import Path

from ...core.errors import ReconError
from .. import shipped
from ..conftests import DEMO_TEST, PLUGIN
from . import migrations
from .making import REPOSITORY_TESTS, add_to_repository, demo_parts
from .receipts import RECEIPT, Part, digest_of, read_part, read_receipt, write_part, write_receipt


def update(root: Path) -> Iterator[str]:
    """Brings a project up to date, and yields a message for each step as it is done."""
    conftest = root / "conftest.py"
    has_the_plugin = conftest.exists() and PLUGIN.encode() in conftest.read_bytes()
    is_set_up = has_the_plugin or (root / RECEIPT).exists() or (root / DEMO_TEST).exists()
    if not is_set_up:
        if not root.is_dir():
            raise ReconError(f"{root} is no folder")
        yield from add_to_repository(root)
        return
    if root.resolve() == shipped.HOME:
        raise ReconError(f"{root} is the package's own repository, which has no copies to update")

    receipt = root / RECEIPT if (root / RECEIPT).exists() else migrations.FIRST_RECEIPT
    digests = read_receipt(receipt)
    yield from migrations.remove_copies(root, digests)
    for name, part in _parts_today(digests).items():
        if message := _renew(root, name, part, digests):
            yield message
    write_receipt(root, digests)
    yield from migrations.migrate_stored_files(root)


def _parts_today(digests: dict[str, str]) -> dict[str, Part]:
    """Gives this release's version of each part that the project should have.

    A demo project gets every part, and a repository only the tests that were added to it.
    """
    is_a_demo = DEMO_TEST in digests
    parts = demo_parts() if is_a_demo else {}
    for place in digests:
        for name in REPOSITORY_TESTS:
            if f"recon_{name}" in Path(place).name:
                parts[place] = {place: (shipped.HOME / f"cases/test_{name}.py").read_bytes()}
    return parts


def _renew(root: Path, name: str, new: Part, digests: dict[str, str]) -> str | None:
    """Replaces one part with its new version unless the user has edited it, and says what it did.

    `digests` is the receipt, which is updated in place.
    """
    old = read_part(root, name, f"{name}/**/*")  # A part is named after a file or a folder.
    if digest_of(old) == digest_of(new):
        digests[name] = digest_of(new)
        return None
    release_has_not_changed_it = digests.get(name) == digest_of(new)
    user_deleted_it = name in digests and not old
    if release_has_not_changed_it or user_deleted_it:
        return None
    user_edited_it = old and digest_of(old) != digests.get(name)
    if user_edited_it:
        return f"Kept {name}, which has your changes"
    write_part(root, new)
    for place in old.keys() - new.keys():
        (root / place).unlink()
    digests[name] = digest_of(new)
    return f"Updated {name}" if old else f"Added {name}"
