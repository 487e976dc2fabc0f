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
    """Gives access to a project's rulings, holds and probation log.

    Each sheet of rulings is read once. Reading a sheet also records any new holds and lifts in the
    journal of holds, and any new results of checks in the probation log.

    `apart_in` is a folder for a person who is practising. The rulings, holds and probation log are
    then kept in that folder, and the project's own are neither read nor changed.
    """

    def __init__(
        self,
        workspace: Workspace,
        rulings_file: Path | None = None,
        *,
        apart_in: Path | None = None,
    ) -> None:
        self.workspace = workspace
        self._rulings_file = rulings_file
        self._apart_in = apart_in
        self._home = apart_in or workspace.root
        self._project_sheet = self._home / FILE
        if self._home == Path.cwd():
            self._project_sheet = Path(FILE)  # the relative path is shorter in messages
        self.sheet = rulings_file or self._project_sheet
        """Where new rulings are written."""
        self._sheets: dict[Path, RulingSheet] = {}
        self._by_paths: dict[tuple[Path, ...], Rulings] = {}
        self._by_origin: dict[Origin | None, Rulings] = {}

    def sheets_for(self, origin: Origin | None) -> list[Path]:
        """Gives the paths of the sheets of rulings that apply to packets from this origin.

        A sheet that the user named is the only one. Otherwise there may be a sheet beside the
        packets, one in the current folder, and one in the project's root.
        """
        if self._rulings_file:
            return [self._rulings_file]
        paths = [self.sheet] if self._apart_in else [Path(FILE), self.sheet]
        if origin:
            paths.insert(0, origin.folder / FILE)
        distinct = {path.resolve(): path for path in paths}  # two paths may lead to the same file
        return list(distinct.values())

    @property
    def journals(self) -> list[Path]:
        """The files in which holds and probation are recorded."""
        return [holds_file(self._home), self.sheet.with_name(PROBATION_FILE)]

    def rulings(self, origin: Origin | None = None) -> Rulings:
        """Gives the rulings that apply to packets from this origin.

        The first call for an origin also records its sheets' new holds, lifts and checks.
        """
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
        """Reads the sheets of all these origins, and gives an error for each unusable row.

        This is done before any packet is reviewed, because a hold or a miss in one sheet can
        concern packets from any origin.
        """
        faults: dict[str, InputError] = {}
        for origin in dict.fromkeys(origins):
            try:
                rulings = self.rulings(origin)
            except InputError:
                continue  # the error comes again when each packet of this origin is reviewed
            for fault in rulings.faults.values():
                faults[str(fault)] = fault
        return list(faults.values())

    @cached_property
    def holds(self) -> Holds:
        holds = Holds(self._home)
        # A sheet that the user names replaces the project's rulings, but not the project's holds.
        if self._rulings_file:
            holds.take_in(Rulings([self._read(self._project_sheet)]))
        return holds

    @cached_property
    def probation(self) -> ProbationLog:
        return ProbationLog(self.workspace, self.sheet.with_name(PROBATION_FILE))

    def add(self, rows: Sequence[Cells]) -> str:
        """Saves signed rows, and gives the name of their batch if there are several."""
        batch = add_rows(self.sheet, [self.holds.with_content(row) for row in rows])
        # Reading the rows back records a hold or a miss at once, before anyone can edit the sheet.
        # That takes a new desk, because this desk never reads a sheet a second time.
        new_desk = Desk(self.workspace, self._rulings_file, apart_in=self._apart_in)
        new_desk.rulings()
        return batch
