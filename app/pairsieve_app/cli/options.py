"""`pairsieve options`: all that `--set` takes, from the recipe's own schema."""

import json
import shutil
import textwrap
from collections.abc import Iterator
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.recipe.options import nearest
from pairsieve.recipe.plugins import documented_recipe
from pairsieve.recipe.presets import PRESETS

Schema = dict[str, Any]

_TYPES = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "string": "text",
    "null": "null",
}
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
    "multipleOf": "a multiple of",
}


def options(stage: str | None) -> str:
    """Each option as `--set` takes it, with its default, and below that its meaning and its choices."""
    recipe = documented_recipe()
    if stage is not None and stage not in recipe.model_fields:
        raise InvalidInput(f"There is no stage '{stage}'. {nearest(stage, recipe.model_fields)}")
    schema, defaults = recipe.model_json_schema(), recipe().model_dump(mode="json")
    schema["properties"]["preset"]["enum"] = list(PRESETS)
    sections = (
        "\n".join(_entries(name, schema["properties"][name], defaults[name], schema["$defs"]))
        for name in ([stage] if stage else recipe.model_fields)
    )
    return "\n\n".join(filter(None, sections)) or f"The stage {stage} has no options."


def _entries(path: str, schema: Schema, default: Any, definitions: Schema) -> Iterator[str]:
    schema = _followed(schema, definitions)
    if "properties" in schema:
        for name, option in schema["properties"].items():
            if "const" not in option:
                yield from _entries(f"{path}.{name}", option, default.get(name), definitions)
        return
    yield f"{path}={_typed(default)}"
    choices = _choices(schema, definitions)
    if isinstance(entry := schema.get("additionalProperties"), dict):
        choices = f"{path}.NAME=VALUE, with {_choices(entry, definitions)}"
    width = min(shutil.get_terminal_size((110, 0)).columns, 110)
    for text in (schema.get("description", ""), f"Takes {choices}."):
        yield from textwrap.wrap(" ".join(text.split()), width, initial_indent="    ", subsequent_indent="    ")


def _followed(schema: Schema, definitions: Schema) -> Schema:
    return {**definitions[schema["$ref"].rpartition("/")[2]], **schema} if "$ref" in schema else schema


def _choices(schema: Schema, definitions: Schema) -> str:
    schema = _followed(schema, definitions)
    if "anyOf" in schema:
        return ", or ".join(_choices(choice, definitions) for choice in schema["anyOf"])
    if "const" in schema:
        return _typed(schema["const"])
    if "enum" in schema:
        return f"one of {', '.join(map(_typed, schema['enum']))}"
    if schema.get("type") == "array":
        return f"a list with commas (each {_choices(schema.get('items', {}), definitions)})"
    bounds = ", ".join(f"{words} {schema[name]:,}" for name, words in _BOUNDS.items() if name in schema)
    return _TYPES.get(schema.get("type", ""), "a JSON value") + (f" ({bounds})" if bounds else "")


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
