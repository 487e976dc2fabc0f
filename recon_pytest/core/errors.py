"""Errors that are a user's to fix, and so are shown without a traceback.

ReconError
 └─ InputError    a packet, table or key that cannot be read
"""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_IN_PLAIN_WORDS = {
    ("missing",): "it is missing",
    ("extra_forbidden",): "no such name is known",
    ("literal_error", "enum"): "it must be {expected}",
    ("int_parsing", "int_type", "int_from_float"): "it must be a whole number",
    ("float_parsing", "float_type", "finite_number"): "it must be a number",
    ("decimal_parsing", "decimal_type"): "it must be a number",
    ("bool_parsing", "bool_type"): "it must be true or false",
    ("date_parsing", "date_type", "date_from_datetime_parsing"): "it must be a date, as 2026-03-31",
    ("string_type",): "it must be text",
    ("list_type", "tuple_type", "set_type"): "it must be a list",
    ("dict_type", "model_type"): "it must be a table of names and values",
    ("greater_than",): "it must be more than {gt}",
    ("greater_than_equal",): "it must be {ge} or more",
    ("less_than",): "it must be less than {lt}",
    ("less_than_equal",): "it must be {le} or less",
    ("value_error",): "{error}",
}
"""Our words for pydantic's types of error, whose own messages are written for programmers."""


class ReconError(Exception):
    """Names a cause and, where there is one, the next step.

    Example:
        raise ReconError("no model is set: use --model")
    """


class InputError(ReconError):
    """Says why some input cannot be read.

    The code that parses a text gives the line number. The code that opened the file then adds the
    file's name, with `within`.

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
        """The cause without details of its row, so that rows with one fault can be grouped."""
        self.setting: tuple[str, ...] = ()
        """The path of the setting in recon.toml that would resolve this error, if there is one."""
        self.doubt = ""
        """The ambiguity that the setting would resolve, without the advice on how to set it."""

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


def _cause_of(problem: ErrorDetails) -> str:
    for types, words in _IN_PLAIN_WORDS.items():
        if problem["type"] in types:
            return words.format_map(problem.get("ctx", {}))
    return problem["msg"]


def explain(error: ValueError) -> str:
    """Puts any ValueError on one line.

    pydantic's echo of the input is left out, since the input may be an API key.
    """
    if not isinstance(error, ValidationError):
        return str(error)
    problems = []
    for problem in error.errors()[:3]:
        field = ".".join(map(str, problem["loc"]))
        cause = _cause_of(problem)
        problems.append(f"{field}: {cause}" if field else cause)
    return "; ".join(problems)
