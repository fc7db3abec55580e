"""A judgement as the table of verdicts."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pairsieve.recipe.output import ExportOptions
from pairsieve.schema.rows import EXTRA
from pairsieve.schema.verdict import VERDICT_SCHEMA, asked_for, output_name, verdict_schema
from pairsieve_worker import stages
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export import sample_names
from pairsieve_worker.export.decided import add_changes, add_decisions
from pairsieve_worker.export.exif_column import with_notices_alone
from pairsieve_worker.export.own_names import own_names
from pairsieve_worker.export.sharding import has_shards
from pairsieve_worker.export.templating import templated
from pairsieve_worker.stages import recaption
from pairsieve_worker.stages.filters import score_column


def build_verdicts(judgement: Judgement, winners: Winners, before: pa.Table | None = None) -> pa.Table:
    """Without shard numbers: see `lines`. `before` is where the verdicts fell in the job that is revised."""
    sheet, recipe, kept = judgement.sheet, judgement.recipe, np.flatnonzero(judgement.alive)
    verdicts = Sheet(sheet.select(["row", "key", "raw_caption", "image"]))
    verdicts.set(_reached_measurements(judgement, winners) | decisions(judgement, winners))
    add_decisions(verdicts, judgement)
    add_changes(verdicts, before)
    chosen = [field.name for field in asked_for(recipe) if field.name in sheet and field.name not in verdicts]
    verdicts.set({name: sheet.column(name) for name in chosen})
    if len(kept) and has_shards(recipe.export):
        verdicts.fill(kept, pa.table({"sample": _names(sheet, kept, recipe.export)}))
    schema = verdict_schema(recipe)
    table = verdicts.table(schema)
    given = [column.removeprefix(EXTRA) for column in sheet.extras()]
    for name in given:
        table = table.append_column(output_name(name, given, schema), sheet.column(EXTRA + name))
    # The thumbnail in img2dataset's `exif` would show a hidden face, so `keep_metadata` does not keep it.
    return table if recipe.export.keep_metadata and not recipe.faces.enabled else with_notices_alone(table)


def _names(sheet: Sheet, kept: np.ndarray, options: ExportOptions) -> pa.Array:
    rows = sheet.column("row").take(kept).combine_chunks()
    if options.keep_names and options.is_loose:
        keys, images = sheet.values("key", kept), sheet.values("image", kept)
        return own_names(keys, images, rows.to_numpy(), flat=options.format == "kohya")
    return sample_names(sheet.column("key").take(kept).combine_chunks(), rows)


def decisions(judgement: Judgement, winners: Winners) -> dict[str, Any]:
    """The columns that are judged rather than measured."""
    sheet, drops, dropped = judgement.sheet, judgement.drops, np.flatnonzero(~judgement.alive)
    which = pa.array(judgement.dropped_by, mask=judgement.alive)
    original = pa.array(winners.original, mask=winners.original < 0)
    columns = Sheet(pa.table({"duplicate_of": sheet.column("key").take(original)}))
    details = [
        drops[drop].detail(row)
        for row, drop in zip(dropped.tolist(), judgement.dropped_by[dropped].tolist(), strict=True)
    ]
    columns.fill(dropped, pa.table({"detail": pa.array(details, pa.string())}))
    if held := sorted(winners.held):
        keys, jobs, _ = zip(*(winners.held[row] for row in held), strict=True)
        columns.fill(np.array(held), pa.table({"duplicate_of": list(keys), "duplicate_of_job": list(jobs)}))
    text = templated(recaption.training_text(judgement, winners.recaptioned), judgement.recipe.export)
    return {name: columns.column(name) for name in ("detail", "duplicate_of", "duplicate_of_job")} | {
        "duplicate_of_row": sheet.column("row", pa.int64()).take(original),
        "synthetic_refusal": recaption.why_refused(judgement, winners.recaptioned & judgement.alive),
        "kept": judgement.alive,
        "stage": pa.array([drop.stage for drop in drops], pa.string()).take(which),
        "reason": pa.array([drop.reason for drop in drops], pa.string()).take(which),
        "rescued": judgement.rescued,
        "text": pc.if_else(judgement.alive, text, None),
    }


def _reached_measurements(judgement: Judgement, winners: Winners) -> dict[str, Any]:
    """A revision's ledger knows more than a fresh run's would. Its verdicts must not."""
    recipe, visible = judgement.recipe, dict[str, np.ndarray]()
    shown = [*VERDICT_SCHEMA.names, *(field.name for field in asked_for(recipe))]
    followed = {name: rows & judgement.followed for name, rows in judgement.measured.items()}
    seen = [(stage, judgement.reached[stage.name] | followed[stage.name]) for stage in stages.active(recipe)]
    for stage, rows in [*seen, (recaption.STAGE, winners.recaptioned)]:
        for name in (name for measure in stage.measures(recipe) for name in measure.columns.names):
            if name in shown and name in judgement.sheet:
                visible[name] = rows | visible.get(name, False)
    scores = {
        column: pc.if_else(judgement.reached[name], judgement.sheet.column(score_column(name), pa.float64()), None)
        for name, column in recipe.filter_scores.items()
    }
    return {name: pc.if_else(rows, judgement.sheet.column(name), None) for name, rows in visible.items()} | scores
