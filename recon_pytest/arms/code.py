"""Identifies a user's function by its code, so that an edit makes its runs stale."""

import ast
import inspect
import re
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..core.calls import digest

_LIBRARIES = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    str(Path(__file__).parent.parent),
)
_SECRET = re.compile("(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$", re.I)


def code_digest(function: object) -> str:
    """Of it, and of all of the user's own functions, classes and plain values that it reaches."""
    return digest(repr(list(_parts(function, set()))))


def _is_own(thing: Any) -> bool:
    with suppress(TypeError, OSError):
        return not inspect.getfile(thing).startswith((*_LIBRARIES, "<frozen"))
    return False


def _parts(value: Any, seen: set[int]) -> Iterator[str]:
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
    elif callable(value) and hasattr(value, "__wrapped__") and not _is_own(value):
        yield from _parts(value.__wrapped__, seen)
    elif isinstance(value, FunctionType | type):
        if _is_own(value):
            seen.add(id(value))
            yield from _of_code(value, seen)
    elif not isinstance(value, ModuleType) and _is_own(type(value)):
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
    yield ast.unparse(tree)
    if isinstance(code, type):
        yield from _parts((*code.__bases__, *filter(inspect.isfunction, vars(code).values())), seen)
        return
    compiled = list(_compiled(code.__code__))
    names = sorted({name for each in compiled for name in (*each.co_names, *each.co_freevars)})
    if not tree.body:
        constants = (c for each in compiled for c in each.co_consts if not inspect.iscode(c))
        yield from _parts((tuple(names), *constants), seen)
    cells = zip(code.__code__.co_freevars, code.__closure__ or (), strict=True)
    scope = code.__globals__ | {name: cell.cell_contents for name, cell in cells}
    # pytest adds names of its own to a function whose asserts it rewrites.
    reached = {
        name: scope[name] for name in names if name in scope and name[0] != "@" and name[:2] != "__"
    }
    modules = [each for each in reached.values() if inspect.ismodule(each) and _is_own(each)]
    for module in (*modules, *_imported(tree)):
        own = vars(module)
        reached |= {f"{module.__name__} {name}": own[name] for name in names if name in own}
    yield from _named(reached, seen)
    yield from _parts((code.__defaults__, code.__kwdefaults__), seen)


def _compiled(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _compiled(inner)


def _imported(tree: ast.AST) -> Iterator[ModuleType]:
    """The user's own modules that a function imports in its body."""
    names = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names += (a.name for node in ast.walk(tree) if isinstance(node, ast.Import) for a in node.names)
    for name in filter(None, names):
        with suppress(ImportError):
            spec = find_spec(name.partition(".")[0])
            if spec and spec.has_location and not str(spec.origin).startswith(_LIBRARIES):
                yield import_module(name)
