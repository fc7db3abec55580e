"""How many rows a job may have, given what its recipe makes one task hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from pairsieve.errors import TooLarge
from pairsieve.guards.limits import MOST_ROWS, Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.sources import Source
from pairsieve.sources.packing import Packed

_MARGIN = 2  # an estimate rests on the start of one file
_QUICK_FOOTERS = 1_000  # on a local disk


def undividing(recipe: Recipe) -> list[str]:
    """The options under which any row's verdict can hang on any other's, so that one task judges them all."""
    options = {
        "balance": recipe.balance.enabled,
        "export.splits": recipe.export.splits,
        "export.keep_names": recipe.export.keep_names and recipe.export.is_loose,
        "dedup.method=hash": recipe.dedup.enabled and recipe.dedup.method == "hash",
        "dedup.max_caption_repeats": recipe.dedup.compares_images and recipe.dedup.max_caption_repeats,
    }
    return [name for name, is_set in options.items() if is_set]


@dataclass(frozen=True)
class RowLimit:
    limits: Limits
    options: list[str]  # those under which one process holds every row, or every key

    @classmethod
    def of(cls, spec: JobSpec, tables: Sequence[str] = ()) -> "RowLimit":
        """`tables` are those of `join` and `decisions` that a revision brings and its spec does not show."""
        is_given = spec.decisions and spec.decisions.given
        by_key = [*(["join"] if spec.joins else []), *(["decisions"] if is_given else []), *tables]
        return cls(spec.limits, [*undividing(spec.recipe), *dict.fromkeys(by_key)])

    @property
    def most(self) -> int:
        return min(self.limits.job_rows, self.limits.undivided_rows if self.options else MOST_ROWS)

    def check(self, rows: int, is_all: bool = True) -> None:
        if refusal := self.refusal(rows, is_all):
            raise TooLarge(refusal, "source")

    def refusal(self, rows: int, is_all: bool = True) -> str | None:
        if rows <= self.most:
            return None
        count, options = f"The job has {'' if is_all else 'at least '}{rows:,} rows", " and ".join(self.options)
        if rows > self.limits.job_rows:
            return (
                f"{count}, and one job may have {self.limits.job_rows:,}. Curate the source in parts, which may share "
                f"a collection; set a limit; or raise PAIRSIEVE_LIMITS__JOB_ROWS, to {MOST_ROWS:,} at most."
            )
        return (
            f"{count}, and one with {options} may have {self.most:,}, since one task then holds them all in memory. "
            f"Leave out {options}; curate the source in parts; set a limit; or, given the memory, raise "
            "PAIRSIEVE_LIMITS__UNDIVIDED_ROWS."
        )


def check_source(spec: JobSpec, source: object) -> bool:
    """Refuse a source that is surely too large. True if it may well be, which only reading it can tell."""
    limit, wanted = RowLimit.of(spec), min(spec.limit or 2**62, spec.sample.size if spec.sample else 2**62)
    if wanted <= limit.most or not isinstance(source, Source | Packed):
        return False
    may_pass = _MARGIN * (source.estimate or 0) > limit.most
    if not (may_pass or isinstance(source, Packed) or _is_worth_a_look(source, limit.most)):
        return False
    rows, is_all = source.count(limit.most)
    limit.check(min(rows, wanted), is_all or rows >= wanted)
    return may_pass and not is_all


def _is_worth_a_look(source: Source, most: int) -> bool:
    """The first file may be unlike the others."""
    files = source.addresses()
    is_quick = len(files) <= _QUICK_FOOTERS and all(file.place.startswith("/") for file in files)
    return is_quick and sum(file.size for file in files) > most


def renew_row_limits(ledger: Ledger, limits: Limits) -> None:
    """So that a stopped job can go on once they have been raised."""
    renewed = ledger.spec.limits.model_copy(update=limits.model_dump(include={"job_rows", "undivided_rows"}))
    ledger.replace_spec(ledger.spec.model_copy(update={"limits": renewed}))
