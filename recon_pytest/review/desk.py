"""What people have decided in a project: their rulings, their holds, and a model's probation."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from ..core.errors import InputError
from ..measure.workspace import Workspace
from ..read.sources import Origin
from .holds import Holds, holds_file
from .probation_log import PROBATION_FILE, ProbationLog
from .ruling_sheet import FILE, Cells, RulingSheet, add_rows
from .rulings import Rulings


class Desk:
    """Opens each sheet once, and records the holds, lifts and answers that are new in it."""

    def __init__(self, workspace: Workspace, rulings_file: Path | None = None) -> None:
        self.workspace = workspace
        self._rulings_file = rulings_file
        self._project_sheet = workspace.root / FILE
        if workspace.root == Path.cwd():
            self._project_sheet = Path(FILE)  # messages name it, and this is shorter
        self.sheet = rulings_file or self._project_sheet
        """Where new rulings are written."""
        self._sheets: dict[Path, RulingSheet] = {}
        self._by_paths: dict[tuple[Path, ...], Rulings] = {}
        self._by_origin: dict[Origin | None, Rulings] = {}

    def sheets_for(self, origin: Origin | None) -> list[Path]:
        """Gives the sheet that was named, or else the packets', this folder's and the project's."""
        if self._rulings_file:
            return [self._rulings_file]
        paths = [Path(FILE), self.sheet]
        if origin:
            paths.insert(0, origin.folder / FILE)
        return list({path.resolve(): path for path in paths}.values())

    @property
    def journals(self) -> list[Path]:
        """The files in which holds and probation are recorded."""
        return [holds_file(self.workspace.root), self.sheet.with_name(PROBATION_FILE)]

    def rulings(self, origin: Origin | None = None) -> Rulings:
        """Gives the rulings that apply to packets from this path."""
        if origin not in self._by_origin:
            paths = tuple(path for path in self.sheets_for(origin) if path.exists())
            if paths not in self._by_paths:
                rulings = Rulings([self._read(path) for path in paths])
                self.holds.take_in(rulings)
                self.probation.take_in(rulings, self.holds)
                self._by_paths[paths] = rulings
            self._by_origin[origin] = self._by_paths[paths]
        return self._by_origin[origin]

    def _read(self, path: Path) -> RulingSheet:
        if path not in self._sheets:
            self._sheets[path] = RulingSheet(path)
        return self._sheets[path]

    def open(self, origins: Iterable[Origin]) -> list[InputError]:
        """Reads every sheet of a review first, since a hold or a miss in one concerns all packets.

        Gives the rows that cannot be used.
        """
        faults: dict[str, InputError] = {}
        for origin in dict.fromkeys(origins):
            try:
                rulings = self.rulings(origin)
            except InputError:
                continue  # each of its packets is refused for it
            for fault in rulings.faults.values():
                faults[str(fault)] = fault
        return list(faults.values())

    @cached_property
    def holds(self) -> Holds:
        holds = Holds(self.workspace.root)
        if self._rulings_file:  # another sheet takes the place of the rulings, but lifts no hold
            holds.take_in(Rulings([self._read(self._project_sheet)]))
        return holds

    @cached_property
    def probation(self) -> ProbationLog:
        return ProbationLog(self.workspace, self.sheet.with_name(PROBATION_FILE))

    def add(self, rows: Sequence[Cells]) -> str:
        """Saves signed rows, and gives the name of their batch if there are several."""
        batch = add_rows(self.sheet, rows)
        # Reading them back records a hold or a miss at once, before anyone can edit the sheet.
        Desk(self.workspace, self._rulings_file).rulings()
        return batch
