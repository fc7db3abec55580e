"""A stored measurement is reused only while all that it was made from stays the same."""

import numpy as np
import pyarrow as pa
import pytest

from pairsieve.errors import Conflict
from pairsieve.recipe import resolve
from pairsieve.schema.report import Model
from pairsieve_worker import stages
from pairsieve_worker.engine.judgement import Judgement
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.engine.stored import check_one_revision, fingerprints
from pairsieve_worker.stages import load, recaption

EVERYTHING = {"dedup": {"method": "hash"}, "recaption": {"min_agreement": 0.2}}


def all_fingerprints(changes):
    recipe = resolve(changes)
    return fingerprints([*stages.measures(recipe, stages.active(recipe)), *recaption.measures(recipe)])


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_a_new_decoder_outdates_all_that_is_made_from_the_image():
    before = all_fingerprints(EVERYTHING)
    object.__setattr__(load.LOAD, "version", load.LOAD.version + 1)
    try:
        after = all_fingerprints(EVERYTHING)
    finally:
        object.__setattr__(load.LOAD, "version", load.LOAD.version - 1)
    assert set(before) - changed(before, after) == {"caption", "language"}


def test_new_weights_outdate_the_embedding_and_all_that_is_made_from_it(monkeypatch):
    from pairsieve.recipe.models import REVISIONS

    before = all_fingerprints({})
    monkeypatch.setitem(REVISIONS, "timm/ViT-B-16-SigLIP2", "another")
    unchanged = set(before) - changed(before, all_fingerprints({}))
    assert unchanged == {"caption", "language", "load", "pixels", "recaption"}


def test_thresholds_and_the_terms_of_loading_outdate_nothing():
    changes = {"load": {"honour_opt_outs": False, "checksum_column": "md5"}, "clip": {"min_score": 0.5}}
    assert all_fingerprints(changes) == all_fingerprints({})


def test_two_revisions_of_a_model_that_nothing_pins_do_not_mix():
    check_one_revision([Model(name="someone/model", revision="a")] * 2)
    with pytest.raises(Conflict, match="as in someone/model@b"):
        check_one_revision([Model(name="someone/model", revision=revision) for revision in "ab"])


def test_a_score_that_is_not_a_number_passes_no_threshold():
    judgement = Judgement(Sheet(pa.table({"score": [7, 5, np.nan]})), resolve({}))
    judgement.enter("aesthetic", judgement.alive)
    judgement.cut("score", "low_score", "The score", 6, None)
    assert judgement.alive.tolist() == [True, False, False]
