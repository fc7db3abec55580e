"""The layers of a recipe as users write them: a preset, a TOML file, `--set`, a revision's changes."""

import tomllib
from pathlib import Path
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.recipe.options import nearest
from pairsieve.recipe.presets import PRESETS

Changes = dict[str, Any]

# Setting the first option takes back what an earlier layer said of the second, which would overrule or misfit it.
_TAKES_BACK = [
    *[("min_score", "keep_top"), ("max_score", "keep_top"), ("keep_top", "min_score"), ("model", "pretrained")],
    *[("min", "keep_top"), ("keep_top", "min")],  # of filters
]


def merge(earlier: Changes, later: Changes, same_layer: bool = False) -> Changes:
    """`later` laid over `earlier`, option by option."""
    taken_back = [second for first, second in _TAKES_BACK if later.get(first) is not None and not same_layer]
    merged: Changes = {name: None if name in taken_back else value for name, value in earlier.items()}
    for name, value in later.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = merge(merged[name], value, same_layer) if both_tables else value
    return merged


def read_recipe(name: str) -> Changes:
    """A preset's name or the path of a TOML file."""
    if name in PRESETS:
        return {"preset": name}
    try:
        return tomllib.loads(Path(name).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InvalidInput(f"'{name}' is neither a preset nor a file. {nearest(name, PRESETS)}", "--recipe") from error
    except ValueError as error:
        raise InvalidInput(f"{name} is not TOML in UTF-8: {error}", "--recipe") from error
