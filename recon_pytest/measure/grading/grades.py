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

_SHIPPED = str(Path(__file__).parents[2])


@dataclass
class Grades:
    passed: dict[str, bool] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    xfails: dict[str, str] = field(default_factory=dict)

    @property
    def xfail(self) -> str | None:
        """The reasons, if every grader that failed called `pytest.xfail`."""
        failed = {name for name, passed in self.passed.items() if not passed}
        return "; ".join(self.xfails.values()) if failed and failed == self.xfails.keys() else None


def run_graders(
    graders: Mapping[str, Grader], got: Answer, label: Answer, packet: Packet
) -> Grades:
    grades = Grades()
    for name, grader in graders.items():
        try:
            grade = grader(got, label, packet)
        except BaseException as error:
            kind = type(error).__name__  # by name, so that `recon` need not load pytest
            if kind == "Skipped":
                continue
            if kind == "XFailed":
                grades.xfails[name] = str(error) or name
            elif kind == "Failed" or isinstance(error, AssertionError):
                grades.messages.append(f"{name}: {error}")
            else:
                raise
            grade = False
        if grade is True or grade is False:
            grades.passed[name] = grade
        elif grade is not None:
            raise _bad_grade(name, grade)
        elif (code := getattr(grader, "__code__", None)) and _is_like_a_test(name, code):
            grades.passed[name] = True
    return grades


@cache
def _is_like_a_test(name: str, code: CodeType) -> bool:
    """Whether it never returns a grade, so that to come to its end is to pass."""
    if code.co_name == "<lambda>" or code.co_filename.startswith(_SHIPPED):
        return False
    try:
        function = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):
        return False
    nodes = list(_own_nodes(function))
    returned = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    if any(ast.unparse(value) != "None" for value in returned):
        return False
    calls = [
        node for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    ]
    checks = calls or any(isinstance(node, ast.Assert | ast.Raise) for node in nodes)
    if not (checks or returned):
        raise ReconError(f"the grader {name} can never fail: it needs an assert or a return")
    return bool(checks)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, ast.FunctionDef):
            yield from _own_nodes(child)


def _bad_grade(name: str, grade: object) -> ReconError:
    """A score or a coroutine is truthy, and would pass every line."""
    if isinstance(grade, Coroutine):
        grade.close()
        return ReconError(f"the grader {name} is async: a grader must be a plain function")
    shown = excerpt(repr(grade), 60)
    return ReconError(f"the grader {name} gave {shown}: a grader must give True, False or None")
