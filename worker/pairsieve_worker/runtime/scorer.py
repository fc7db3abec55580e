"""Answers /v1/score: takes every call that is waiting, and runs those with the same recipe as one batch."""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from pairsieve.errors import BadRow
from pairsieve.jobs.redis.calls import Switchboard
from pairsieve.jobs.redis.scoring import LANES, ScoreCall
from pairsieve.schema.rows import EXTRA
from pairsieve.schema.verdict import verdict_schema
from pairsieve.sources.extras import as_text, to_array
from pairsieve.storage.folder import Folder
from pairsieve.storage.row_reader import RowReader
from pairsieve_worker import stages
from pairsieve_worker.dedup.holdings import find_held, held_against
from pairsieve_worker.dedup.winners import Winners, drop_held
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.measuring import measurer, sift
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export.contacts import redacted
from pairsieve_worker.export.verdicts import decisions
from pairsieve_worker.runtime.answering import refuse
from pairsieve_worker.stages import recaption
from pairsieve_worker.stages.clip import caption_vectors
from pairsieve_worker.stages.filters import score_column
from pairsieve_worker.stages.metadata.hosts import LISTED
from pairsieve_worker.steps.resources import Resources

_MOST_AT_ONCE = 64
_BESIDE = ThreadPoolExecutor(len(LANES), "captions")


class Scorer:
    def __init__(self, resources: Resources, switchboard: Switchboard) -> None:
        self._resources = resources
        self._calls = switchboard

    def serve_next(self, lane: str) -> None:
        batches = defaultdict(list)
        for call, image in map(ScoreCall.unpack, self._calls.take(lane, _MOST_AT_ONCE)):
            if call.url:
                download = self._resources.downloader(call.hosts, call.limits).fetch(call.url, call.recipe.load)
                download.add_done_callback(partial(self._downloaded, call))
            else:
                # One caller's text must not turn another's number into text.
                kinds = frozenset((name, type(value)) for name, value in call.metadata.items())
                batches[call.model_dump_json(include={"recipe", "limits"}), kinds].append((call, image))
        for batch in batches.values():
            try:
                verdicts = score(self._resources, batch)
            except Exception as error:
                refuse(self._calls, [call for call, _ in batch], error)
                continue
            for (call, _), verdict in zip(batch, verdicts, strict=True):
                self._calls.answer(call, orjson.dumps(verdict))

    def _downloaded(self, call: ScoreCall, download: Future[bytes]) -> None:
        """Back into the lane, so that a slow host holds up no other call."""
        try:
            image, problem = download.result(), None
        except BadRow as error:
            image, problem = b"", (error.reason, error.detail)
        except Exception as error:
            refuse(self._calls, [call], error)
            return
        self._calls.put_back(call.model_copy(update={"url": None, "problem": problem}), image)


def score(resources: Resources, batch: list[tuple[ScoreCall, bytes]]) -> list[dict[str, Any]]:
    calls = [call for call, _ in batch]
    recipe, writes = calls[0].recipe, calls[0].recaption
    columns = {name for call in calls for name in call.metadata}
    keys = [as_text(call.metadata.get("key")) or "0" for call in calls]
    sheet = Sheet(
        pa.table(
            {"row": [0] * len(calls), "key": keys, "raw_caption": [call.caption for call in calls]}
            | {EXTRA + name: to_array([call.metadata.get(name) for call in calls]) for name in columns}
        )
    )
    for option in recipe.metadata.host_files:
        sheet.set({LISTED + option: pa.array([call.listed[option] for call in calls], pa.list_(pa.string()))})
    context, active = resources.context(recipe, calls[0].limits, urgent=True), stages.active(recipe)
    context.files = Folder(calls[0].ledger) if calls[0].ledger else None
    files = [BadRow(*call.problem) if call.problem else image for call, image in batch]
    reads_pixels = writes or any(measure.reads_pixels for measure in stages.measures(recipe, active))
    take = measurer(context, sheet, BatchImages(context, sheet, files, reads_pixels))
    judgement, winners = Judgement(sheet, recipe), Winners.none(len(sheet))
    text_stages = stages.before_images(recipe)
    sift(judgement, text_stages, take, every=True)
    if recipe.clip.enabled:
        # The text tower runs while the images are decoded and embedded. The clip stage finds its result, or its error.
        _BESIDE.submit(caption_vectors, context, sheet.column("caption").to_pylist())
    sift(judgement, active[len(text_stages) :], take, every=True)
    if recipe.dedup.against:
        rows = np.flatnonzero(sheet.equals("load_status", "ok"))
        held = held_against(resources.settings.data, recipe)
        captions = sheet.column("caption").take(rows).combine_chunks()
        winners.held = find_held(RowReader.of(sheet.table()), rows, captions, held, context, migrates=False)
        drop_held(judgement, winners)
    if writes:
        winners.recaptioned = sheet.equals("load_status", "ok")
        sift(judgement, [recaption.STAGE], take, every=True)
    verdicts, awaits_caption = _verdicts(judgement, winners), judgement.rescued & judgement.alive & (not writes)
    if awaits_caption.any():  # only a new caption could save these, so they get the verdict on their own
        sift(unrescued := Judgement(sheet, recipe, may_rescue=False), active)
        for row, verdict in enumerate(_verdicts(unrescued, winners)):
            verdicts[row] = verdict if awaits_caption[row] else verdicts[row]
    needs_caption = awaits_caption | (judgement.alive & (not writes and recipe.recaption.min_agreement is not None))
    return [verdict | {"undecided": _undecided(calls[0], needs_caption[row])} for row, verdict in enumerate(verdicts)]


def _verdicts(judgement: Judgement, winners: Winners) -> list[dict[str, Any]]:
    sheet, recipe = judgement.sheet, judgement.recipe
    scores = {column: sheet.column(score_column(name), pa.float64()) for name, column in recipe.filter_scores.items()}
    sheet.set(decisions(judgement, winners) | scores)
    return list(redacted(sheet.table(verdict_schema(recipe)), recipe.export).to_pylist())


def _undecided(call: ScoreCall, needs_caption: bool) -> list[str]:
    undecided = {"dedup": True, "balance": True, "recaption": needs_caption, "metadata": call.lacks_columns}
    return [name for name in call.recipe.stages if undecided.get(name) or call.recipe.option(name, "keep_top")]
