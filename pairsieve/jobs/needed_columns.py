"""Refuses a source that lacks what the recipe reads."""

from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa

from pairsieve.errors import InvalidInput
from pairsieve.guards.logs import redact
from pairsieve.jobs.source import JobSource
from pairsieve.jobs.spec import JobSpec
from pairsieve.jobs.uids import check_uids
from pairsieve.recipe import Recipe
from pairsieve.recipe.faces import DATACOMP_COLUMN
from pairsieve.recipe.metadata import COLUMN_RULES, OWN_COLUMNS, MetadataOptions
from pairsieve.recipe.options import nearest
from pairsieve.schema.samples import droppable_columns
from pairsieve.schema.verdict import output_name


def check_columns(spec: JobSpec, source: JobSource) -> None:
    recipe = spec.recipe
    extras = [*source.extra_columns, *(name for join in spec.joins for name in join.columns)]
    seen = f"Its other columns: {', '.join(extras) or 'none'}."
    if recipe.load.enabled and not source.has_images:
        raise InvalidInput(
            f"{redact(spec.source)} has no column of images. {seen} Name it with columns.image (--image-col), "
            "or use the preset caption-hygiene for text alone.",
            "columns.image",
        )
    if not source.has_captions and (recipe.caption.enabled or recipe.clip.enabled) and not recipe.recaption.enabled:
        raise InvalidInput(
            f"{redact(spec.source)} has no captions. {seen} Name their column with columns.caption (--caption-col), "
            "or turn recaption on to write some.",
            "columns.caption",
        )
    for option, name in _named_columns(recipe):
        if name and not _is_among(name, extras):
            raise InvalidInput(f"The source has no column '{name}'. {seen}", f"recipe.{option}")
    renamed = [output_name(name, extras) for name in extras]
    for option, name in _columns_of_rules(recipe.metadata):
        if not _is_among(name, known := list(dict.fromkeys([*extras, *renamed, *OWN_COLUMNS]))):
            hint = nearest(name, known)
            raise InvalidInput(f"The source has no column '{name}'. {hint}", f"recipe.metadata.{option}")
    if recipe.balance.caps_hosts:
        _check_hosts(recipe.balance.host_column, source.tables, list(dict.fromkeys([*extras, *renamed])))
    check_uids(spec, source.tables())
    for name in recipe.export.drop_columns:
        if not _is_among(name, known := droppable_columns(recipe, extras)):
            hint = nearest(name, known)
            raise InvalidInput(f"The shards have no column '{name}' to leave out. {hint}", "recipe.export.drop_columns")


def _check_hosts(column: str | None, tables: Callable[[], Iterator[pa.Table]], extras: list[str]) -> None:
    field = "recipe.balance.host_column"
    if column and not _is_among(column, known := [*extras, *OWN_COLUMNS]):
        raise InvalidInput(f"The source has no column '{column}'. {nearest(column, known)}", field)
    if column or any(_is_among(name, extras) for name in ("url", "image_url", "host")):
        return
    for table in islice(tables(), 1):
        if not any("://" in uri for uri in table["uri"].drop_null().to_pylist()):
            raise InvalidInput(
                "The source's first images have no URL, so name the column of their hosts. "
                f"Its other columns: {', '.join(extras) or 'none'}.",
                field,
            )


def _is_among(name: str, columns: list[str]) -> bool:
    return name.lower() in map(str.lower, columns)


def _named_columns(recipe: Recipe) -> Iterator[tuple[str, str | None]]:
    """The default limits are for sources that happen to have those columns. Any other name may be a typing slip."""
    metadata, usual = recipe.metadata, MetadataOptions().limits
    if metadata.enabled:
        yield from (
            ("metadata.limits", name) for name, at in metadata.limits.items() if at is not None and name not in usual
        )
        yield from (("metadata.minimums", name) for name, at in metadata.minimums.items() if at is not None)
    if recipe.faces.enabled and recipe.faces.column != DATACOMP_COLUMN:
        yield "faces.column", recipe.faces.column
    yield "report.composition", recipe.report.composition
    yield "load.checksum_column", recipe.load.checksum_column


def _columns_of_rules(options: MetadataOptions) -> Iterator[tuple[str, str]]:
    if options.enabled:
        yield from ((rule, name) for rule in COLUMN_RULES for name, given in getattr(options, rule).items() if given)
        yield from (("host_columns", name) for name in options.host_columns if options.judges_hosts)
