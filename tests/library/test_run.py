import pytest

import pairsieve
from pairsieve.errors import Conflict
from tests.harness import NO_MODELS, flags, pairs, run, verdicts_in


def test_the_library_gives_the_verdicts_of_the_command(manifest, tmp_path):
    ours = pairsieve.curate(manifest, tmp_path / "ours", NO_MODELS)
    run("curate", manifest, "--out", tmp_path / "theirs", *flags(NO_MODELS), data_dir=tmp_path / "data")
    assert ours.verdicts.to_pylist() == verdicts_in(tmp_path / "theirs")
    assert pairsieve.open(tmp_path / "theirs").verdicts == ours.verdicts
    assert repr(ours) == f"<Run {tmp_path}/ours: kept 4 of 6 pairs>"


def test_a_revision_lays_its_changes_over_the_recipe(manifest, tmp_path):
    first = pairsieve.curate(manifest, tmp_path / "first", NO_MODELS)
    second = first.revise(tmp_path / "second", {"size": {"min_side": 32}})
    assert (second.report.kept, second.report.revision.newly_kept) == (5, {"size": 1})
    assert pairsieve.open(first.out).report == first.report


def test_the_same_table_resumes_and_another_is_refused(tmp_path):
    first = pairsieve.curate(pairs(3), tmp_path / "out", NO_MODELS)
    assert pairsieve.curate(pairs(3), tmp_path / "out", NO_MODELS).report == first.report
    with pytest.raises(Conflict, match=r"another source or recipe\. Choose another out or add overwrite=True"):
        pairsieve.curate(pairs(3, start=1), tmp_path / "out", NO_MODELS)
    second = pairsieve.curate(pairs(3, start=1), tmp_path / "out", NO_MODELS, overwrite=True)
    assert second.revise(tmp_path / "revised").verdicts["key"].to_pylist() == ["k1", "k2", "k3"]
    with pytest.raises(Conflict, match="has been overwritten"):
        first.revise(tmp_path / "stale")
