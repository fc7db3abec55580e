"""Tells whether a function is the one that it was, in this process or another: by its code and the values that it uses.

Names of files, line numbers and comments do not count. Installed libraries count by their names alone.
"""

import copyreg
import hashlib
import pickle
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

Place = tuple[str, str]  # a function or an object, and the name of one of its variables
_LIBRARIES = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))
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
            if is_plain or not _is_own(type(owner)) or not hasattr(owner, "__dict__")
            else {"": (type(owner), getattr(thing, "__func__", None)), **vars(owner)}
        )
        values |= {(f"{number} {type(owner).__name__}", name): _digest(part, reached) for name, part in parts.items()}
    for number, function in enumerate(reached):  # it grows meanwhile
        code = f"{number} {_digest(function.__code__, reached)}"
        values |= {(code, name): _digest(value, reached) for name, value in _variables(function)}
    return values


def _variables(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    yield "(defaults)", (function.__defaults__, function.__kwdefaults__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
    names = sorted(_names(function.__code__))
    for name in (name for name in names if name in function.__globals__):
        yield name, (value := function.__globals__[name])
        if isinstance(value, types.ModuleType) and _is_own(value):
            yield from ((f"{name}.{inner}", vars(value)[inner]) for inner in names if inner in vars(value))


def _names(code: types.CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, types.CodeType))
    return set(code.co_names).union(*map(_names, inner))


def _is_own(thing: Any) -> bool:
    """Written by the user, in a notebook, a script or a module that is not installed."""
    module = thing if isinstance(thing, types.ModuleType) else sys.modules.get(thing.__module__ or "")
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(file) and not str(file).startswith(_LIBRARIES) and not module.__name__.startswith("pairsieve")


class _Digester(pickle.Pickler):
    """Pickles into a hash. Nothing is ever unpickled."""

    def __init__(self, reached: list[types.FunctionType]) -> None:
        self.hash, self._reached = hashlib.sha256(), reached
        super().__init__(types.SimpleNamespace(write=self.hash.update), 5)

    def persistent_id(self, thing: Any) -> Any:
        """What stands in for the things that pickle would name, refuse, or write differently each time."""
        if isinstance(thing, types.FunctionType) and _is_own(thing):
            if thing not in self._reached:
                self._reached.append(thing)
            return self._reached.index(thing)
        if isinstance(thing, type) and _is_own(thing):
            methods = [getattr(value, "__func__", getattr(value, "fget", value)) for value in vars(thing).values()]
            return [thing.__name__, *(one for one in methods if isinstance(one, types.FunctionType | int | float))]
        if isinstance(thing, types.FunctionType | types.ModuleType):
            return [getattr(thing, "__module__", ""), thing.__name__]
        if hasattr(type(thing), "cache_info"):
            return [thing.__wrapped__]
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, set | frozenset):
            return sorted(repr(one) if isinstance(one, str | int) else _digest(one, self._reached) for one in thing)
        if hasattr(type(thing), "__torch_function__") and (torch := sys.modules["torch"]).is_tensor(thing):
            return [thing.detach().cpu().flatten().view(torch.uint8).numpy()]
        return None

    def reducer_override(self, thing: Any) -> Any:
        """An object that cannot be pickled, such as a lock or a connection, counts by its type."""
        if isinstance(thing, type) or type(thing) in copyreg.dispatch_table:
            return NotImplemented
        try:
            return thing.__reduce_ex__(5)
        except Exception:
            return str, (type(thing).__qualname__,)


def _digest(thing: Any, reached: list[types.FunctionType]) -> str:
    digester = _Digester(reached)
    try:
        digester.dump(thing)
    except Exception:
        digester.hash.update(type(thing).__qualname__.encode())
    return digester.hash.hexdigest()
