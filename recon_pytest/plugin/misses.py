"""Lets syrupy keep a trial's accepted misses, in a folder of their own and away from any reply."""

from pathlib import Path

from syrupy.extensions.json import JSONSnapshotExtension


def stored_at(path: Path) -> type[JSONSnapshotExtension]:
    class AcceptedMisses(JSONSnapshotExtension):
        @classmethod
        def dirname(cls, **_: object) -> str:
            return str(path.parent)

        @classmethod
        def get_snapshot_name(cls, **_: object) -> str:
            return path.stem

        @classmethod
        def matches_test_location(cls, **_: object) -> bool:
            return True

    return AcceptedMisses
