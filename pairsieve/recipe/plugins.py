"""The filters that packages add through the entry-point group `pairsieve.stages`."""

import hashlib
import importlib
import inspect
import logging
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from pairsieve.errors import Unavailable
from pairsieve.recipe.filters import Filter
from pairsieve.recipe.options import Strict
from pairsieve.recipe.recipe import Recipe

log = logging.getLogger(__name__)


@cache
def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="pairsieve.stages")}


@cache
def load_plugin(name: str) -> Filter:
    if name not in installed():
        raise Unavailable(f"The stage '{name}' is not installed here. Install its package on the API and every worker.")
    entry = installed()[name]
    try:
        stage = entry.load()
    except Exception as error:
        raise Unavailable(f"The stage '{name}' cannot be loaded from {entry.value}: {error!r}") from error
    if not isinstance(stage, Filter) or stage.name != name:
        raise Unavailable(f"{entry.value} is not a pairsieve.Filter named '{name}', as its entry point says.")
    return stage


@cache
def plugin_version(name: str) -> str:
    """Of the files that hold its entry point and its function, so that it is the same on every worker."""
    stage, entry = load_plugin(name), installed()[name]
    modules = [inspect.getmodule(stage.function), importlib.import_module(entry.module)]
    files = [Path(file).read_bytes() for module in modules if (file := getattr(module, "__file__", None))]
    return hashlib.sha256(b"".join([*files, str(stage.version).encode()])).hexdigest()[:16]


@cache
def documented_recipe() -> type[Strict]:
    """All that a recipe may set on this machine, for documents and `--set`."""
    fields: dict[str, Any] = {name: (info.annotation, info) for name, info in Recipe.model_fields.items()}
    for name in installed():
        try:
            options = load_plugin(name).options_class
        except Unavailable as error:
            log.warning("%s", error)
        else:
            fields[name] = options, Field(options(enabled=False), description="On once the recipe sets any of it.")
    return create_model("Recipe", __base__=Strict, __doc__=Recipe.__doc__, **fields)
