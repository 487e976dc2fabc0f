"""Errors that are a user's to fix, and so are shown without a traceback.

ReconError
 └─ InputError    a packet, table or key that cannot be read
"""

from pydantic import ValidationError


class ReconError(Exception):
    """Names a cause and, where there is one, the next step.

    Example:
        raise ReconError("no model is set: use --model")
    """


class InputError(ReconError):
    """Refuses input. Readers give the line, and whoever opened the file adds its name.

    Example:
        raise InputError("the total is missing", line=12)
    """

    def __init__(
        self, cause: str, line: int | None = None, file: object = None, gist: str = ""
    ) -> None:
        super().__init__(cause, line, file)
        self.cause = cause
        self.line = line
        self.file = file
        self.gist = gist or cause
        """The cause without its row, and so the same for every row that has this fault."""
        self.setting: tuple[str, ...] = ()
        """The keys of the setting in recon.toml that would settle it, if there is one."""
        self.doubt = ""
        """What that setting would settle, without the advice on how to set it."""

    def within(self, file: object) -> "InputError":
        """Gives the error with this file's name, unless it names a file already."""
        if self.file:
            return self
        return InputError(self.cause, self.line, file, self.gist)

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        if not place:
            return self.cause
        return f"{place}: {self.cause}"


def explain(error: ValueError) -> str:
    """Puts any ValueError on one line, without pydantic's echo of the input, which may be a key."""
    if not isinstance(error, ValidationError):
        return str(error)
    problems = []
    for problem in error.errors()[:3]:
        field = ".".join(map(str, problem["loc"]))
        cause = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{field}: {cause}" if field else cause)
    return "; ".join(problems)
