"""Brings a project of an earlier release up to date. No other module knows such a project's layout.

Those projects held copies of the shipped sets and runs, each with a digest in the receipt.
"""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import tomlkit

from ...buy.store import CALLS, Store
from ...core import files
from ...core.errors import ReconError
from .. import shipped
from ..conftests import tool_settings
from ..sets.packet_set import PacketSet
from ..workspace import Workspace
from .receipts import Part, digest_of, read_part

FIRST_RECEIPT = Path(__file__).with_name("format1.json")
"""The receipt to use for a project of the first release, which wrote none."""
_TRASH = ".recon_cache/removed"


def remove_copies(root: Path, digests: dict[str, str]) -> Iterator[str]:
    """Removes the unedited copies of shipped sets and runs, and their rows of the receipt."""
    copied_sets = []
    for row_name in digests:
        if row_name.startswith("set "):  # A set's row of the receipt is called "set KIT/NAME".
            copied_sets.append(row_name.removeprefix("set ").split("/"))
    kits = [kit for kit, name in copied_sets if (root / "corpora" / kit / name).is_dir()]
    if kits and "shipped" not in tool_settings(root).get("recon", {}):
        _list_as_shipped(root, sorted(set(kits)))
        yield "Added `shipped` to pyproject.toml, so that the shipped sets are still graded"
    for kit, name in copied_sets:
        yield from _remove_set(root, kit, name, digests)
    shutil.rmtree(root / _TRASH, ignore_errors=True)


def _list_as_shipped(root: Path, kits: list[str]) -> None:
    """Lists these kits under `shipped` in pyproject.toml."""
    path = root / "pyproject.toml"
    document = tomlkit.parse(files.read_text(path) if path.exists() else "")
    tool = document.setdefault("tool", tomlkit.table(is_super_table=True))
    tool.setdefault("recon", tomlkit.table())["shipped"] = kits
    files.write_text(path, tomlkit.dumps(document))


def _remove_set(root: Path, kit: str, name: str, digests: dict[str, str]) -> Iterator[str]:
    """Removes the copy of one shipped set and of its shipped runs, unless the user needs them."""
    corpus = f"corpora/{kit}/{name}"
    copy = read_part(root, f"{corpus}/*", f"golds/{kit}/{name}.*")
    if copy and digest_of(copy) != digests[f"set {kit}/{name}"]:
        yield f"Kept set {kit}/{name} and its runs, since you have changed it"
        return
    packets_changed = _differs_from_shipped_packets(copy, corpus)

    copied_runs = []
    has_users_runs = False
    for folder in sorted((root / "snapshots/runs" / kit / name).glob("*/")):
        run = folder.name
        run_files = read_part(root, f"snapshots/*/{kit}/{name}/{run}/**/*")
        if digests.get(f"run {kit}/{name}/{run}") == digest_of(run_files):
            copied_runs.append(run)
        else:
            has_users_runs = True
    if packets_changed and has_users_runs:
        yield f"Kept set {kit}/{name}, since your runs were bought on packets that have changed"
        return

    for run in copied_runs:
        # A run that no longer ships has no other copy, so it is kept unless its packets changed.
        still_ships = (shipped.HOME / "snapshots/runs" / kit / name / run).is_dir()
        if still_ships or packets_changed:
            _discard(root, f"snapshots/runs/{kit}/{name}/{run}")
            _discard(root, f"snapshots/accepted/{kit}/{name}/{run}")
            del digests[f"run {kit}/{name}/{run}"]
    key_files = [place for place in copy if place.startswith("golds/")]
    _discard(root, corpus, *key_files)
    del digests[f"set {kit}/{name}"]
    if copy:
        yield f"Removed the copy of set {kit}/{name}, which is now read from the package"


def _differs_from_shipped_packets(copy: Part, corpus: str) -> bool:
    """Whether any packet in the copy of a set differs from the packet that ships today."""
    todays = read_part(shipped.HOME, f"{corpus}/*.txt")
    packet_files = [place for place in copy if place.endswith(".txt")]
    return any(todays.get(place) != copy[place] for place in packet_files)


def _discard(root: Path, *places: str) -> None:
    """Moves files or folders to the trash, and removes any parents that are left empty.

    A move takes one step, so an interruption never leaves half of a folder behind.
    """
    (root / _TRASH).mkdir(parents=True, exist_ok=True)
    for place in places:
        if not (root / place).exists():
            continue
        (root / place).replace(root / _TRASH / secrets.token_hex(8))
        for parent in Path(place).parents[:-1]:
            if not any((root / parent).iterdir()):
                (root / parent).rmdir()


def migrate_stored_files(root: Path) -> Iterator[str]:
    yield from _gather_replies(root)
    yield from _migrate_transfer_keys(root)


def _gather_replies(root: Path) -> Iterator[str]:
    """Moves replies that were stored in a file each into one file for each run or review."""
    patterns = (
        "snapshots/runs/*/*/*",
        "snapshots/_judges",
        ".recon/replies",
        ".recon/reviews/*/replies",
    )
    gathered = 0
    for pattern in patterns:
        for folder in filter(Path.is_dir, root.glob(pattern)):
            store = Store(folder)
            with store.locked(f"{folder} is being bought by another process"):
                gathered += store.gather_old_files()
    if gathered:
        yield f"Moved {gathered:,} replies from a file each into one {CALLS} for each run or review"


def _migrate_transfer_keys(root: Path) -> Iterator[str]:
    if not any(root.glob("golds/transfer/*.jsonl")):
        return
    with chdir(root):
        workspace = Workspace.here()
    for packets in workspace.sets("transfer"):
        if packets.key_file.exists() and not packets.recipe:
            try:
                yield from _zero_uncredited_units(packets)
            except ReconError as error:
                yield f"Kept the key of {packets} as it is, since {error}"


def _zero_uncredited_units(packets: PacketSet) -> Iterator[str]:
    """Sets `applied_units` to 0 in an old key, for each course that earns no credit.

    An earlier release gave such a course its own units. That release's rows of the key are those
    that have no `content`.
    """
    assert packets.kit.rules
    rows = packets.rows()
    changed = []
    for row in rows:
        if row.get("content") or row["packet"] not in packets.paths:
            continue
        answers = packets.kit.rules(packets.packet(row["packet"]), [], None)
        uncredited = {answer.id: answer.decision for answer in answers if answer.applied_units == 0}
        for line in row["lines"]:
            if line["id"] not in uncredited:
                continue
            if line["decision"] != uncredited[line["id"]]:
                continue  # The key overrules the rules here, so the line is left as it was signed.
            if line.get("applied_units"):
                as_signed = {"applied_units as signed": str(line["applied_units"])}
                line["extra"] = (line.get("extra") or {}) | as_signed
                line["applied_units"] = 0
                changed.append(f"{row['packet']} {line['id']}")
    if changed:
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        files.write_text(packets.key_file, text)
        yield (
            f"Set applied_units to 0 in the key of {packets}, for courses that earn no credit: "
            f"{', '.join(changed)}"
        )
