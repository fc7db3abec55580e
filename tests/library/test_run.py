import pairsieve
from tests.harness import NO_MODELS, flags, run, verdicts_in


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
