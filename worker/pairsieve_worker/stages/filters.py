"""Makes a stage of each `pairsieve.Filter` in a recipe, installed or the program's own."""

import traceback
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pairsieve.errors import Conflict, InvalidInput, PairsieveError
from pairsieve.recipe import Recipe
from pairsieve.recipe.filters import Filter, FilterOptions
from pairsieve.recipe.own_filters import DIGEST, find_own
from pairsieve.recipe.plugins import load_plugin, plugin_version
from pairsieve_worker.engine.batch import Batch
from pairsieve_worker.engine.filter_batch import LazyBatch
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import table_of
from pairsieve_worker.engine.stage import Measure, Stage
from pairsieve_worker.stages.embedding import embedding, vectors
from pairsieve_worker.stages.load import LOAD
from pairsieve_worker.stages.read import repaired

_MOST_PIXELS = 100_000_000  # in one batch, at full size
Result = tuple[float, bool, str | None]  # a score, whether it was True or False, and an error


def score_column(name: str) -> str:
    """In a sheet. No name of a user's can clash with one of ours there."""
    return f"filter:{name}"


def stage_of(name: str) -> Stage:
    return Stage(name, partial(_judge, name), lambda recipe: [_measure(name, recipe)])


def _measure(name: str, recipe: Recipe) -> Measure:
    section, score = recipe.filters[name], score_column(name)
    options = {option: value for option, value in section.items() if option not in FilterOptions.model_fields}
    columns = pa.schema({score: pa.float64(), f"{score}:is_flag": pa.bool_(), f"{score}:error": pa.string()})
    # What the function will ask for is not known beforehand.
    inputs = [repaired(recipe), *([LOAD, embedding(recipe)] if recipe.load.enabled else [])]

    def take(batch: Batch) -> dict[str, Any]:
        stage = _find(name, section)
        given = stage.section({option: value for option, value in section.items() if option != DIGEST})
        parts = np.nancumsum((batch.sheet.numbers("width") * batch.sheet.numbers("height"))[batch.rows]) // _MOST_PIXELS
        results = [
            one for part in np.unique(parts) for one in _call(stage, given, batch.narrowed(batch.rows[parts == part]))
        ]
        return dict(zip(columns.names, zip(*results, strict=True), strict=True))

    return Measure(score, columns, [options, section.get(DIGEST) or plugin_version(name)], take, inputs=inputs)


def _find(name: str, section: dict[str, Any]) -> Filter:
    if DIGEST not in section:
        return load_plugin(name)
    if own := find_own(name, section[DIGEST]):
        return own
    raise Conflict(
        f"The filter '{name}' has to score more pairs, and its function is in the program that made the run. "
        f"Go on from Python with stages=[...], or set {name}.enabled=false."
    )


def _call(stage: Filter, options: FilterOptions, batch: Batch) -> list[Result]:
    batch.context.checkpoint()
    try:
        with stage.turn:  # a user's function need not be safe among threads
            answer = stage.function(LazyBatch(batch, stage, options, _embeddings))
    except (PairsieveError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if stage.on_error == "fail":
            trace = traceback.format_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            raise InvalidInput(f"The filter '{stage.name}' failed.\n{''.join(trace).rstrip()}") from error
        if len(batch.rows) == 1:
            return [(np.nan, False, f"The filter raised {type(error).__name__}: {error}"[:1000])]
        return [_call(stage, options, batch.narrowed(row))[0] for row in batch.rows[:, None]]
    return _results(stage.name, answer, len(batch.rows))


def _results(name: str, answer: Any, count: int) -> list[Result]:
    try:
        values = answer.tolist() if hasattr(answer, "tolist") else list(answer)
        scores = np.array(values, float).reshape(count)
    except (TypeError, ValueError) as error:
        raise InvalidInput(
            f"The filter '{name}' must return a number, or True or False, for each of the batch's {count} pairs. "
            f"It returned {repr(answer)[:200]}."
        ) from error
    flags = (isinstance(value, bool | np.bool_) for value in values)
    return [(score, is_flag, None) for score, is_flag in zip(scores.tolist(), flags, strict=True)]


def _embeddings(batch: Batch) -> np.ndarray:
    measure = embedding(batch.context.recipe)
    if len(rows := batch.rows[measure.lacks(batch.sheet)[batch.rows]]):
        batch.sheet.fill(rows, table_of(measure.take(batch.narrowed(rows)), measure.columns))
    return vectors(batch)


def _judge(name: str, judgement: Judgement) -> None:
    sheet, section, column = judgement.sheet, judgement.recipe.filters[name], score_column(name)
    scores, (least, most, keep_top) = sheet.numbers(column), (section[limit] for limit in ("min", "max", "keep_top"))
    judgement.drop("error", sheet.present(f"{column}:error"), lambda row: sheet.value(f"{column}:error", row))
    if least is None and most is None and keep_top is None:
        judgement.drop("refused", (sheet.numbers(f"{column}:is_flag") > 0) & (scores == 0), "The filter said False.")
        return
    judgement.drop("not_a_number", sheet.present(column) & np.isnan(scores), "The filter gave the pair no score.")
    judgement.cut(column, "under_minimum", "The score", least, keep_top)
    if most is not None:
        judgement.drop("over_maximum", scores > most, lambda row: f"The score {scores[row]:.4g} is over {most:.4g}.")
