from random import Random

import pytest

from benchmarks.edits import EDITS
from benchmarks.ledgers import row
from pairsieve.jobs import segments
from pairsieve.jobs.collections import Collection
from pairsieve.recipe import Recipe
from pairsieve.settings import Settings
from pairsieve.storage.folder import Folder
from pairsieve_worker.steps.resources import Resources
from tests.dedup.index.stored import FILLERS, SEGMENT_ROWS, embedding, filler, table_of


@pytest.fixture(scope="package", autouse=True)
def small_segments():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "SEGMENT_ROWS", SEGMENT_ROWS)
        yield


@pytest.fixture(scope="package")
def context_for():
    resources = Resources(Settings(cores=2))

    def context(**dedup):
        recipe = Recipe.model_validate({"dedup": {"use_embeddings": True} | dedup})
        return resources.context(recipe, resources.settings.limits)

    return context


@pytest.fixture(scope="package")
def table(photos):
    """Fillers, with a photo in each of the three segments."""
    like = row(photos[5].resize((16, 16)))
    rows = [filler(number, like) for number in range(FILLERS)]
    for number, place in enumerate([7, 2500, FILLERS - 1]):
        rows[place] = row(photos[number], key=f"photo{number}", caption=f"photo {number}", embedding=embedding(place))
    return table_of(rows)


@pytest.fixture(scope="package")
def arriving(photos):
    """The first photo's file, the second shrunk, the third mirrored twice over, and a new one."""
    mirrored = row(EDITS["mirrored"](photos[2], Random(0)), embedding=embedding(FILLERS - 1, 0.5), caption="photo 2")
    return [
        row(photos[0], embedding=embedding(7), caption="photo 0"),
        row(EDITS["shrunk"](photos[1], Random(0)), embedding=embedding(2500, 0.2), caption="photo 1"),
        mirrored,
        mirrored,
        row(photos[3], embedding=embedding(FILLERS), caption="photo 3"),
    ]


@pytest.fixture
def collection(tmp_path):
    return Collection(Folder.at(tmp_path), "all")
