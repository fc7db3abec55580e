"""The `metadata` stage for one pair, which has only the columns that its request brings."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pairsieve.errors import InvalidInput
from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.submit import kept_host_lists
from pairsieve.recipe import Changes
from pairsieve.recipe.hosts import host_of, listing
from pairsieve.recipe.metadata import COLUMN_RULES, HOST_FILES, MetadataOptions
from pairsieve.schema.requests import ScoreOptions
from pairsieve.sources.host_list import host_files, read_hosts
from pairsieve.storage.folder import Folder

_URLS = {"url", "image_url", "image"}
_LISTS_KEPT = 4


@dataclass(frozen=True)
class PairRules:
    options: MetadataOptions  # without the rules that cannot be judged
    values: dict[str, Any]
    listed: dict[str, list[str]]  # of each file of hosts, the entries that the pair meets
    are_partial: bool


def pair_rules(
    options: MetadataOptions, request: ScoreOptions, url: str | None, job: Ledger | None, access: Access, limits: Limits
) -> PairRules:
    values = _with_numbers(request.metadata, options) | ({"image_url": url} if url else {})
    known = {"caption", *map(str.lower, values)}
    known |= _URLS if known & {"url", "image_url"} else set()
    changes: Changes = {
        rule: {name: given for name, given in getattr(options, rule).items() if name.lower() in known}
        for rule in COLUMN_RULES
    }
    columns = [name for name in options.host_columns if name.lower() in known]
    changes |= {"host_columns": columns} if columns else dict.fromkeys(["allow_hosts", "refuse_hosts", *HOST_FILES])
    named = [name for rule in COLUMN_RULES for name, given in getattr(options, rule).items() if given]
    named += options.host_columns if options.judges_hosts else []
    kept = kept_host_lists(job.spec, request.recipe) if job else {}
    met = {}
    for option, path in options.host_files.items():
        if job and option in kept:
            listed = _stored_hosts(job.files, kept[option])
        else:
            field = f"recipe.metadata.{option}"
            versions = tuple((file.name, file.size, file.version) for file in host_files(path, access, field))
            listed = _hosts_in(path, access.model_dump_json(), limits, field, versions)
        entries = (listing(host_of(text), listed) for text in _texts([request.caption, *values.values()]))
        met[option] = list(filter(None, entries))
    return PairRules(options.model_copy(update=changes), values, met, any(name.lower() not in known for name in named))


def _with_numbers(values: dict[str, Any], options: MetadataOptions) -> dict[str, Any]:
    """How text reads as a number depends on the other values of its column, which here are other callers'."""
    numeric, numbers = {name.lower() for name in (*options.limits, *options.minimums)}, {}
    for name, value in values.items():
        if name.lower() in numeric and value is not None:
            try:
                numbers[name] = float(value)
            except (TypeError, ValueError):
                raise InvalidInput("This has a limit, so it must be a number.", f"metadata.{name}") from None
    return values | numbers


def _texts(values: list[Any]) -> Iterator[str]:
    return (str(item) for value in values for item in (value if isinstance(value, list) else [value]))


@lru_cache(_LISTS_KEPT)
def _stored_hosts(files: Folder, name: str) -> frozenset[str]:
    return frozenset(files.read_table(name)["host"].to_pylist())


@lru_cache(_LISTS_KEPT)
def _hosts_in(path: str, access: str, limits: Limits, field: str, _versions: object) -> frozenset[str]:
    return frozenset(read_hosts(path, Access.model_validate_json(access), limits, field))
