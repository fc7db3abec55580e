import json
from random import Random

import numpy as np
import pytest

from benchmarks import awkward
from benchmarks.junk import DAMAGE, encode
from benchmarks.quality import pictures_of
from pairsieve.errors import InvalidInput
from pairsieve.recipe.heads.kinds import KindHead, find_kind_head
from pairsieve.recipe.weights import SIGLIP2
from pairsieve_worker.quality import fit_kinds


def kinds(clip, files, head=None):
    embeddings = clip.embed_images(pictures_of(files).resized(clip.side)).numpy()
    return (head or find_kind_head(*SIGLIP2)).classify(embeddings)


def test_a_damaged_photo_is_still_a_photo(clip, photos):
    damage = ["dark/dimmed", "noisy/colour", "low_contrast/faded", "pixelated/enlarged", "blocky/crushed"]
    assert kinds(clip, [DAMAGE[name](photos["cat"].open(), Random(0)) for name in damage]) == ["photo"] * 5


def test_drawn_images_are_no_photos(clip, photos):
    drawn = [make(photos["cat"].open(), Random(0)) for make in (awkward.text_card, awkward.chart, awkward.table)]
    assert "photo" not in kinds(clip, map(encode, drawn))


def test_a_rare_kind_is_learnt_beside_a_common_one():
    rng, labels = np.random.default_rng(0), ["photo"] * 300 + ["document"] * 10
    centres = {"photo": np.array([1, 0.0, 0]), "document": np.array([1, 0.15, 0])}
    seen, unseen = (np.array([centres[label] for label in labels]) + rng.normal(0, 0.02, (310, 3)) for _ in range(2))
    assert fit_kinds.fit_kind_head(seen, labels, model="M", pretrained=None, credit="").classify(unseen) == labels


def test_a_head_is_fitted_to_labelled_files(tmp_path, photos, clip, monkeypatch):
    monkeypatch.setattr(fit_kinds, "Clip", lambda *_: clip)
    awkward.chart(photos["cat"].open(), Random(0)).save(tmp_path / "chart.png")
    rows = [{"image": str(photos["cat"].path), "kind": "photo"}, {"image": "chart.png", "kind": "Graphic "}]
    labels, out = tmp_path / "labels.jsonl", tmp_path / "head.json"
    labels.write_text(json.dumps(rows[0]))
    with pytest.raises(InvalidInput, match="at least two of these kinds"):
        fit_kinds.fit_kinds(labels, out, *SIGLIP2, credit="")
    labels.write_text(json.dumps(rows[0] | {"kind": "foto"}))
    with pytest.raises(InvalidInput, match="Did you mean 'photo'"):
        fit_kinds.fit_kinds(labels, out, *SIGLIP2, credit="")

    labels.write_text("\n".join(map(json.dumps, rows)))
    assert fit_kinds.fit_kinds(labels, out, *SIGLIP2, credit="")["graphic"] == 1
    other_chart = encode(awkward.chart(photos["cat"].open(), Random(1)))
    head = KindHead.model_validate_json(out.read_bytes())
    assert kinds(clip, [other_chart, photos["cat"].path.read_bytes()], head) == ["graphic", "photo"]
