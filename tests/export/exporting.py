"""The export step alone, on images in memory."""

import hashlib
from collections import Counter
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa

from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.recipe import Recipe
from pairsieve_worker.dedup.winners import Winners
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.export import write_verdicts
from pairsieve_worker.export.lines import lines_of, splits_of
from pairsieve_worker.export.metadata import has_other_captions
from pairsieve_worker.stages import faces
from pairsieve_worker.steps import export as step
from tests.export.test_shards import kept


def export(out, images, columns=None, boxes=None, **options):
    """Every image is kept, under its place as its name. `columns` go into the verdicts."""
    recipe, ledger, rows = Recipe(export=options), Ledger(out), range(len(images))
    spec = SimpleNamespace(recipe=recipe, limits=Limits())
    task = SimpleNamespace(spec=spec, ledger=ledger, scratch=ledger.scratch, checkpoint=lambda: None)
    task.note_pace = lambda _: None
    samples = kept(rows, sha256=[hashlib.sha256(image).hexdigest() for image in images], **columns or {})
    boxes = pa.array(boxes or [None] * len(images), faces.BOXES)
    judgement = Judgement(Sheet(pa.table({"row": rows, "offset": rows, "face_boxes": boxes})), recipe)
    with (
        mock.patch.object(step, "refs", lambda _, places, __: places.column("offset").to_pylist()),
        mock.patch.object(step, "read_images", lambda places, _: [images[place] for place in places]),
        mock.patch.object(step, "with_other_captions", lambda samples, *_: samples),
    ):
        table = lines_of(samples, judgement, Winners.none(len(rows)), pa.table({"enters": judgement.alive}), False)
        pairs = Counter(splits_of(samples, recipe.export).to_pylist())
        for shard in range(step.write_requests(task, "token", [table], pairs, has_other_captions(samples))):
            step._export(task, shard, "token")
    if recipe.export.is_loose:
        write_verdicts(out, [samples], recipe.export)
    ledger.remove_scratch()
