"""A digest of any Python value, which is the same in every process."""

import copyreg
import functools
import hashlib
import pickle
import sys
import sysconfig
import types
import uuid
from typing import Any

_LIBRARIES = tuple(sysconfig.get_paths()[name] for name in ("stdlib", "purelib", "platlib"))
_WRAPPED = ("__func__", "fget")  # where static methods and properties keep their function
_OURS = ("pairsieve", "pairsieve_app", "pairsieve_worker")


def is_own(thing: Any) -> bool:
    """Written by the user, in a notebook, a script or a module that is not installed."""
    module = thing if isinstance(thing, types.ModuleType) else sys.modules.get(thing.__module__ or "")
    if module is None or module.__name__ == "__main__":
        return True
    return is_own_place(
        module.__name__, vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)
    )


def is_own_place(module: str, path: str | None) -> bool:
    return bool(path) and not str(path).startswith(_LIBRARIES) and module.partition(".")[0] not in _OURS


class _Digester(pickle.Pickler):
    """Pickles into a hash. Nothing is ever unpickled."""

    def __init__(self, reached: list[types.FunctionType]) -> None:
        self.hash, self._reached = hashlib.sha256(), reached
        self._classes: set[type] = set()
        super().__init__(types.SimpleNamespace(write=self.hash.update), 5)

    def persistent_id(self, thing: Any) -> Any:
        """What stands in for the things that pickle would name, refuse, or write differently each time."""
        if isinstance(thing, types.FunctionType) and is_own(thing):
            if thing not in self._reached:
                self._reached.append(thing)
            return self._reached.index(thing)
        if isinstance(thing, type) and is_own(thing):
            return self._class(thing)
        if isinstance(thing, types.FunctionType | types.ModuleType):
            return [getattr(thing, "__module__", ""), thing.__name__]
        if isinstance(thing, functools.cached_property):
            return [thing.func]
        if hasattr(type(thing), "cache_info"):
            return [thing.__wrapped__]
        if isinstance(thing, types.CodeType):
            return [thing.co_code, thing.co_consts, thing.co_names]
        if isinstance(thing, set | frozenset):
            return sorted(
                repr(one) if isinstance(one, str | int) else value_digest(one, self._reached) for one in thing
            )
        if hasattr(type(thing), "__torch_function__") and (torch := sys.modules["torch"]).is_tensor(thing):
            return [thing.detach().cpu().flatten().view(torch.uint8).numpy()]
        if type(thing).__module__.startswith("torch.jit") and hasattr(thing, "state_dict"):
            return [thing.state_dict()]
        return None

    def _class(self, kind: type) -> list[Any]:
        if kind in self._classes:
            return [kind.__name__]
        self._classes.add(kind)
        members = {
            name: next((getattr(value, inner) for inner in _WRAPPED if hasattr(type(value), inner)), value)
            for name, value in vars(kind).items()
            if not name.startswith(("__", "_abc_")) or isinstance(value, types.FunctionType)
        }
        return [kind.__name__, kind.__bases__, members]

    def reducer_override(self, thing: Any) -> Any:
        """An object that cannot be pickled, such as a lock or a connection, counts by its type."""
        if isinstance(thing, type) or type(thing) in copyreg.dispatch_table:
            return NotImplemented
        try:
            return thing.__reduce_ex__(5)
        except Exception:
            return str, (type(thing).__qualname__,)


def value_digest(thing: Any, reached: list[types.FunctionType]) -> str:
    """The user's own functions count only by their place in `reached`, which gains those that are new."""
    digester = _Digester(reached)
    try:
        digester.dump(thing)
    except Exception:  # then nothing is known of it, and no stored score may be trusted
        return uuid.uuid4().hex
    return digester.hash.hexdigest()
