"""Identifies a user's function by its code, so that an edit makes its runs stale."""

import ast
import inspect
import re
import sysconfig
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..calls import digest

_LIBRARIES = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    str(Path(__file__).parents[2]),
)
_SECRET = re.compile("(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$", re.I)
_A_PLACE = re.compile(r"(?:\w+://|/|[A-Z]:\\)\S+")
"""An address or a full path, which differs from one machine to the next."""


def code_digest(function: object) -> str:
    """Of it, and of all of the user's own functions, classes and plain values that it reaches."""
    return digest(repr(list(_parts(function, set()))))


def texts_in(function: object) -> set[str]:
    """The short strings in all of that, any of which may name a file."""
    return set(re.findall(r"'([\w./ -]{1,200})'", "\n".join(_parts(function, set()))))


def _is_own(thing: Any) -> bool:
    with suppress(TypeError, OSError):
        folders = getattr(thing, "__path__", None) if inspect.ismodule(thing) else None
        place = next(iter(folders), "<frozen") if folders else inspect.getfile(thing)
        return not place.startswith((*_LIBRARIES, "<frozen"))
    return False


def _parts(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str) and _A_PLACE.fullmatch(value):
        return
    if value is None or isinstance(value, str | bytes | int | float | Decimal | date):
        yield repr(value)
        return
    if isinstance(value, re.Pattern):
        yield repr((value.pattern, value.flags))
    if id(value) in seen:
        return
    if isinstance(value, set | frozenset):
        yield from sorted(repr(list(_parts(each, seen))) for each in value)
    elif isinstance(value, list | tuple):
        seen.update([id(value)] if isinstance(value, list) else ())
        for each in value:
            yield from _parts(each, seen)
    elif isinstance(value, dict):
        seen.add(id(value))
        yield from _named(value, seen)
    elif isinstance(value, partial):
        yield from _parts((value.func, value.args), seen)
        yield from _named(value.keywords, seen)
    elif inspect.ismethod(value):
        yield from _parts((value.__func__, value.__self__), seen)
    elif isinstance(value, ModuleType):
        if _is_own(value):
            yield from _of_module(value)
    elif callable(value) and hasattr(value, "__wrapped__") and not _is_own(value):
        handlers = getattr(value, "registry", {})  # as `singledispatch` keeps them
        yield from _parts((value.__wrapped__, *handlers.values()), seen)
    elif isinstance(value, FunctionType | type):
        if _is_own(value):
            seen.add(id(value))
            yield from _of_code(value, seen)
    elif _is_own(type(value)):
        yield from _parts((type(value), getattr(value, "__dict__", None)), seen)


def _named(values: Mapping[Any, object], seen: set[int]) -> Iterator[str]:
    """A key that is rotated is no edit."""
    for name, value in values.items():
        if not _SECRET.search(str(name)):
            yield from _parts((name, value), seen)


def _of_code(code: FunctionType | type, seen: set[int]) -> Iterator[str]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):  # as for a lambda in the middle of a statement
        tree = ast.parse("")
    yield ast.unparse(tree) or _bytecode(code)
    if isinstance(code, type):
        yield from _parts((*code.__bases__, *filter(inspect.isfunction, vars(code).values())), seen)
    else:
        yield from _used_by(code, seen)


def _used_by(function: FunctionType, seen: set[int]) -> Iterator[str]:
    """Its defaults, and the values that it names, even in a string."""
    compiled = list(_compiled(function.__code__))
    names = {name for each in compiled for name in (*each.co_names, *each.co_freevars)}
    texts = {text for each in compiled for text in each.co_consts if isinstance(text, str)}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
    reached = _among(scope, names | texts)
    for module in filter(_is_own, filter(inspect.ismodule, reached.values())):
        members = _among(vars(module), names | texts).items()
        yield from _named(
            {name: each for name, each in members if not inspect.ismodule(each)}, seen
        )
    yield from _named(reached, seen)
    yield from _statements(function.__code__.co_filename, reached.keys())
    yield from _parts((function.__defaults__, function.__kwdefaults__), seen)


def _among(scope: Mapping[str, object], names: set[str]) -> dict[str, Any]:
    """Without the names that Python adds, or that pytest does where it rewrites asserts."""
    own = (name for name in sorted(names & scope.keys()) if not name.startswith(("@", "__")))
    return {name: scope[name] for name in own}


def _statements(file: str, names: Iterable[str]) -> list[str]:
    """The module's statements that make or change these values, whatever their types."""
    try:
        body = ast.parse(Path(file).read_bytes()).body
    except (OSError, SyntaxError):
        return []
    wanted = {name for name in names if not _SECRET.search(name)}
    found = []
    for statement in reversed(body):  # what one rests on stands above it
        if isinstance(statement, ast.Expr):
            changed = [getattr(statement.value, "func", statement)]
        else:
            changed = getattr(statement, "targets", [getattr(statement, "target", ast.Pass())])
        if not wanted.isdisjoint(name for each in changed for name in _names_in(each)):
            found.append(ast.unparse(statement))
            wanted.update(name for name in _names_in(statement) if not _SECRET.search(name))
    return found


def _names_in(node: ast.AST) -> Iterator[str]:
    return (each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _of_module(module: ModuleType) -> Iterator[str]:
    """All its source, since a function may reach into it in any way."""
    with suppress(OSError, SyntaxError, TypeError):  # a package need have no file
        yield ast.unparse(ast.parse(inspect.getsource(module)))


def _bytecode(code: FunctionType | type) -> str:
    compiled = _compiled(code.__code__) if isinstance(code, FunctionType) else ()
    constants = (
        (each.co_code, each.co_names, [c for c in each.co_consts if not inspect.iscode(c)])
        for each in compiled
    )
    return repr(list(constants))


def _compiled(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _compiled(inner)
