"""Identifies a user's function by its code, so that an edit makes its runs stale."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType

from ..core.calls import digest


def code_digest(function: object) -> str:
    """Of it, and of the functions and constants of its own module that it names."""
    return digest(repr(list(_parts(function, set()))))


def _parts(function: object, seen: set[object]) -> Iterator[str]:
    while isinstance(function, partial):
        function = function.func
    own = function if inspect.isroutine(function) else type(function).__call__
    own = inspect.unwrap(getattr(own, "__func__", own))
    if not isinstance(own, FunctionType) or own in seen:
        return
    seen.add(own)
    with suppress(OSError, SyntaxError):  # as for one that was typed into a prompt
        tree = ast.parse(textwrap.dedent(inspect.getsource(own)))
        yield ast.unparse(tree)
        for name in sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}):
            value = own.__globals__.get(name)
            if isinstance(value, FunctionType) and value.__module__ == own.__module__:
                yield from _parts(value, seen)
            elif name.isupper() and isinstance(value, str | int | float) and "KEY" not in name:
                yield f"{name} = {value!r}"
