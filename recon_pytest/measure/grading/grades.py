"""Runs graders on one answer. A grader may return its grade, or behave as a test does."""

import ast
import inspect
import textwrap
from collections.abc import Coroutine, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType

from ...core.answers import Answer
from ...core.errors import ReconError
from ...core.graders import Grader
from ...core.packets import Packet
from ...core.text import excerpt

_PACKAGE_FOLDER = str(Path(__file__).parents[2])


@dataclass
class Grades:
    """What the graders made of one answer."""

    passed: dict[str, bool] = field(default_factory=dict)
    """Whether the answer passed each grader that applies, by the grader's name."""
    messages: list[str] = field(default_factory=list)
    """The message of each assertion that failed."""
    xfails: dict[str, str] = field(default_factory=dict)
    """The reason of each grader that called `pytest.xfail`, by the grader's name."""

    @property
    def xfail(self) -> str | None:
        """The reasons, if every grader that failed called `pytest.xfail`."""
        failed = {name for name, passed in self.passed.items() if not passed}
        if failed and failed == self.xfails.keys():
            return "; ".join(self.xfails.values())
        return None


def run_graders(
    graders: Mapping[str, Grader], answer: Answer, label: Answer, packet: Packet
) -> Grades:
    """Runs each grader on an answer. A grader that skips or does not apply gives no grade."""
    grades = Grades()
    for name, grader in graders.items():
        try:
            grade = grader(answer, label, packet)
        except BaseException as error:
            # pytest's exceptions are known by their names, so that `recon` need not import pytest.
            kind = type(error).__name__
            if kind == "Skipped":
                continue
            if kind == "XFailed":
                grades.xfails[name] = str(error) or name
            elif kind == "Failed" or isinstance(error, AssertionError):
                grades.messages.append(f"{name}: {error}")
            else:
                raise
            grade = False
        if isinstance(grade, bool):
            grades.passed[name] = grade
        elif grade is not None:
            raise _bad_grade(name, grade)
        elif _is_like_a_test(name, getattr(grader, "__code__", None)):
            grades.passed[name] = True  # It returned None, as a test does when it passes.
    return grades


@cache
def _is_like_a_test(name: str, code: CodeType | None) -> bool:
    """Whether a grader is written as a test is, so that returning None means that it passed.

    From any other grader, None means that the grader does not apply to the line.
    """
    if code is None or code.co_name == "<lambda>" or code.co_filename.startswith(_PACKAGE_FOLDER):
        return False
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):
        return False

    returns_none = False
    checks_something = False
    for node in _nodes_in(function):
        match node:
            case ast.Return(value=ast.Constant(value=None)):
                returns_none = True
            case ast.Return(value=ast.expr()):
                return False  # it gives grades, so None means that it does not apply
            case ast.Assert() | ast.Raise() | ast.Expr(value=ast.Call()):
                checks_something = True
    # A grader that checks nothing is a mistake, unless it has an explicit `return None`, which is
    # how a user says that the grader does not apply.
    if not (checks_something or returns_none):
        raise ReconError(f"the grader {name} can never fail: it needs an assert or a return")
    return checks_something


def _nodes_in(node: ast.AST) -> Iterator[ast.AST]:
    """Yields every node under this one, except those inside a nested function."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef):
            yield from _nodes_in(child)


def _bad_grade(name: str, grade: object) -> ReconError:
    """Gives the error for a grader that returned something other than True, False or None.

    A score or a coroutine is truthy, so accepting one would pass every line.
    """
    if isinstance(grade, Coroutine):
        grade.close()
        return ReconError(f"the grader {name} is async: a grader must be a plain function")
    shown = excerpt(repr(grade), 60)
    return ReconError(f"the grader {name} gave {shown}: a grader must give True, False or None")
