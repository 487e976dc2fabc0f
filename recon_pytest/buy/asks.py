"""The frozen replies to `ask`, each under the key of its call."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core import files
from ..core.arms.asking import Call, NotAnsweredError
from ..core.calls import Configuration, Reply
from ..core.files import stored


class Asks:
    def __init__(self, folder: Path, others: Sequence[Path] = ()) -> None:
        """A reply in one of the `others` is used in place of a new call, if its settings fit."""
        self.folder, self.others = folder, others

    def find(self, key: str) -> Reply | None:
        return _read(self.folder / f"{key}.json")

    def frozen(self, call: Call) -> Reply:
        """For a replay, which never buys."""
        if not (reply := self.find(call.key)):
            raise NotAnsweredError(f"a request to {call.model} is not bought: buy it with --live")
        return reply

    def reusable(self, key: str, configuration: Configuration) -> Reply | None:
        for folder in self.others:
            reply = _read(folder / f"{key}.json")
            if reply and reply.configuration == configuration:
                return reply.model_copy(
                    update={"reused_from": reply.reused_from or folder.parent.name}
                )
        return None

    def save(self, key: str, reply: Reply) -> None:
        with suppress(FileExistsError):  # the first reply stands
            files.write_once(self.folder / f"{key}.json", stored(reply))


def _read(path: Path) -> Reply | None:
    with files.reading(path):
        return Reply.model_validate_json(files.read_text(path)) if path.exists() else None
