"""Tells whether a function is the one that it was, in this process or another: by its code and the values that it uses.

Names of files, line numbers and comments do not count. Installed libraries count by their names alone.
"""

import dis
import hashlib
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from pairsieve.recipe.value_digest import is_own, is_own_place, value_digest

Place = tuple[str, str]  # a function or an object, and the name of one of its variables
# What a function has changed by running, such as a counter or a cache, counts as it was before.
_before_running: dict[tuple[Place, str], str] = {}


def function_digest(function: Callable[..., Any], *more: Any) -> str:
    return hashlib.sha256(repr(sorted(_as_given([function, *more]).items())).encode()).hexdigest()[:16]


@contextmanager
def running(function: Callable[..., Any], *more: Any) -> Iterator[None]:
    """Notes which of its values the function changes meanwhile."""
    before = _as_given([function, *more])
    try:
        yield
    finally:
        for place, value in _values([function, *more]).items():
            if before.get(place, value) != value:
                _before_running[place, value] = before[place]


def _as_given(given: list[Any]) -> dict[Place, str]:
    return {place: _before_running.get((place, value), value) for place, value in _values(given).items()}


def _values(given: list[Any]) -> dict[Place, str]:
    """A digest for each variable of each function that is reached."""
    values: dict[Place, str] = {}
    reached: list[types.FunctionType] = []
    for number, thing in enumerate(given):
        is_plain = isinstance(thing, types.FunctionType)
        owner = getattr(thing, "__self__", thing)
        # An object's attributes count one by one, so that a counter among them hides no other.
        parts = (
            {"": thing}
            if is_plain or not is_own(type(owner)) or not hasattr(owner, "__dict__")
            else {"": (type(owner), getattr(thing, "__func__", None)), **vars(owner)}
        )
        values |= {
            (f"{number} {type(owner).__name__}", name): value_digest(part, reached) for name, part in parts.items()
        }
    for number, function in enumerate(reached):  # it grows meanwhile
        code = f"{number} {value_digest(function.__code__, reached)}"
        values |= {(code, name): value_digest(value, reached) for name, value in _variables(function)}
    return values


def _variables(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    yield "(defaults)", (function.__defaults__, function.__kwdefaults__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
    codes = list(_with_inner(function.__code__))
    names = sorted({name for code in codes for name in code.co_names})
    outer = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    outer += [(module.__name__, module) for code in codes for module in _own_imports(code, function.__globals__)]
    seen = set()
    for name, value in outer:  # it grows meanwhile, by what the function may take from the user's own modules
        yield name, value
        if isinstance(value, types.ModuleType) and is_own(value) and value not in seen:
            seen.add(value)
            outer += [(f"{name}.{inner}", vars(value)[inner]) for inner in names if inner in vars(value)]


def _with_inner(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_inner(constant)


def _own_imports(code: types.CodeType, names: dict[str, Any]) -> Iterator[types.ModuleType]:
    """The user's own modules that the code imports as it runs. They are imported now."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # the function will meet it too, and say so
                if level.argval or _is_own_package(step.argval.partition(".")[0]):
                    yield __import__(step.argval, names, None, members.argval or (), level.argval)


def _is_own_package(name: str) -> bool:
    spec = find_spec(name)
    places = [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
    return any(is_own_place(name, place) for place in places or ())
