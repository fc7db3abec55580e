import base64
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.storage.folder import Folder
from pairsieve_worker.steps.plan import _plan
from pairsieve_worker.steps.task import Stopped
from tests.harness import write_manifest
from tests.sources.reading import JPEG


def test_a_restarted_plan_spools_each_image_once(tmp_path):
    images = [JPEG + b"%03d" % number for number in range(300)]
    source = write_manifest(tmp_path, [{"image": base64.b64encode(image).decode()} for image in images])
    named = {"id": "a", "lineage": "a", "created_at": datetime.now(UTC), "source": str(source), "changes": {}}
    spec, ledger = (
        JobSpec(**named, recipe=Recipe(), access=Access(), limits=Limits()),
        Ledger(Folder.at(tmp_path / "o")),
    )
    task = SimpleNamespace(
        spec=spec, ledger=ledger, checkpoint=Mock(), announce=Mock(side_effect=[Stopped, None, None])
    )
    with pytest.raises(Stopped):
        _plan(task)
    assert _plan(task).chunks == [256, 44]
    blobs = {name: ledger.files.read(name) for name in ledger.files.walk("blobs")}
    rows = [row for chunk in range(2) for row in ledger.files.read_table(ledger.rows(chunk)).to_pylist()]
    assert [blobs[row["blob"]][row["offset"] :][: row["length"]] for row in rows] == images
    assert sum(map(len, blobs.values())) == sum(map(len, images))
