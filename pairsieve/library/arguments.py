"""What callers pass, as the job takes it; and errors in the callers' words."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import Any, TypedDict, get_args

from pydantic import ValidationError

from pairsieve.errors import InvalidInput, PairsieveError, from_validation
from pairsieve.guards.logs import redact
from pairsieve.recipe import Changes, read_recipe
from pairsieve.recipe.heads.head import HeadType
from pairsieve.settings import Settings

Place = str | os.PathLike[str]
RecipeLike = Mapping[str, Any] | Place | None

_ARGUMENTS = {
    "--out": "out",
    "--overwrite": "overwrite=True",
    "--recipe": "recipe",
    "--allow-path": "allow_path",
    "--allow-host": "allow_host",
    "--data-dir": "data_dir",
    "--start-collection": "start_collection=True",
    "--image-col": 'columns={"image": ...}',
    "--caption-col": 'columns={"caption": ...}',
    "--key-col": 'columns={"key": ...}',
    **{f"--{name}": name for name in ("label", "group", "run", "model")},
    **{f"with --{name}": f"with the argument `{name}`" for name in ("label", "run", "model")},
    **{f"--type {name}": f'type="{name}"' for name in get_args(HeadType)},
    "--type": "type",
    "`pairsieve revise`": "`Run.revise`",
    "Add --server URL": "Revise it there with pairsieve.Client",
    "with --server": "with pairsieve.Client",
}
_FLAG = re.compile(rf"(?<![^\s(])({'|'.join(_ARGUMENTS)})(?![\w/-])")


class SettingArguments(TypedDict, total=False):
    """Each overrules the `PAIRSIEVE_*` variable of its name."""

    data_dir: Place
    allow_path: Sequence[Place] | Place
    allow_host: Sequence[str]
    contact: str
    endpoints: Mapping[str, Mapping[str, Any]]
    device: str
    exact: bool
    cores: int
    chunk_size: int
    part_size: int
    limits: Mapping[str, float]


def settings_of(given: SettingArguments) -> Settings:
    if unknown := given.keys() - SettingArguments.__annotations__.keys():
        raise TypeError(f"There is no argument '{min(unknown)}'.")
    plain = _plain(given, "settings")
    if isinstance(path := plain.get("allow_path"), str):
        plain["allow_path"] = [path]  # a variable's value would be split at its commas
    try:
        return Settings.load(**plain)
    except InvalidInput as error:
        name = (error.field or "").removeprefix("PAIRSIEVE_").lower().replace("__", ".")
        error.field = name if name.partition(".")[0] in given else error.field
        raise


def changes_of(recipe: RecipeLike) -> Changes:
    if isinstance(recipe, str | os.PathLike):
        return read_recipe(os.fspath(recipe))
    if not isinstance(recipe, Mapping | None):
        raise InvalidInput("Give a dict, a preset's name or the path of a TOML file.", "recipe")
    return _plain(recipe or {}, "recipe")


def _plain(options: Mapping[str, Any], field: str) -> dict[str, Any]:
    """As it reads back from the ledger. A threshold that was worked out in a notebook is often NumPy's or Arrow's."""

    def convert(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, Set):
            return sorted(value)
        for method in ("__fspath__", "tolist", "to_pylist", "to_list", "as_py"):
            if hasattr(value, method):
                return getattr(value, method)()
        raise InvalidInput(f"A {type(value).__name__} cannot be the value of an option.", field)

    plain: dict[str, Any] = json.loads(json.dumps(options, default=convert))
    return plain


@contextmanager
def in_python_terms() -> Iterator[None]:
    """A message names the argument at fault, and no flag of the command."""
    try:
        try:
            yield
        except ValidationError as error:
            raise from_validation(error.errors()) from None
    except PairsieveError as error:
        error.field = _ARGUMENTS.get(error.field or "", error.field)
        place = f"{error.field}: " if error.field not in (None, "source") else ""
        error.args = (redact(place + _FLAG.sub(lambda flag: _ARGUMENTS[flag[0]], str(error))),)
        raise
