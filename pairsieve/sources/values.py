"""Any Python object in a table's cell, as a value that a manifest could hold."""

import os
import sys
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from pairsieve.sources.pillow import image_file, is_image

_MAX_DEPTH = 32


def plain_value(value: Any, depth: int = 0) -> Any:
    """NaN and its kin become None, a path text, and a Pillow image a file's bytes."""
    match value:
        case str():
            return value.encode().decode()  # refuses a lone surrogate, and sheds a subclass
        case None | int() | bytes():
            return value
        case float():
            return None if value != value else float(value)
        case np.datetime64() | np.timedelta64():
            return None if np.isnat(value) else value
        case np.ndarray() if value.ndim and value.dtype.kind in "biuf":
            return value
        case _ if depth > _MAX_DEPTH:
            return "(nested too deeply)"
        case np.generic() | np.ndarray():
            return plain_value(value.tolist(), depth + 1)
        case bytearray() | memoryview():
            return bytes(value)
        case os.PathLike():
            return plain_value(os.fsdecode(value))
        case Mapping():
            return {plain_value(str(name)): plain_value(item, depth + 1) for name, item in value.items()}
        case list() | tuple():
            return [plain_value(item, depth + 1) for item in value]
        case Set():
            return plain_value(sorted(value, key=str), depth)
    if is_image(value):
        return image_file(value)
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    # Python's own text for an object holds its address, which differs from one run to the next.
    kind: Any = type(value)
    is_nameless = kind.__repr__ is object.__repr__ and kind.__str__ is object.__str__
    return f"<{kind.__name__}>" if is_nameless else value


def weight(value: Any, depth: int = 0) -> int:
    """About how many bytes `plain_value` makes of it."""
    match value:
        case str() | bytes() | bytearray():
            return len(value)
        case None | int() | float():
            return 8
        case np.ndarray() | memoryview():
            return value.nbytes
        case Mapping() if depth < 2:
            return sum(weight(item, depth + 1) for item in value.values())
        case list() | tuple() if value and depth < 2:
            return len(value) * weight(value[0], depth + 1)
    return 3 * int(value.width * value.height) if is_image(value) else 8
