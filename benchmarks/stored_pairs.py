"""A ledger of millions of measured pairs, made without a model's pass over each.

A row's picture and embedding are each a blend of three photos'. Rows that share their first photo are neighbours
and look a little alike, as real neighbours do. One row in ten is an edited copy of an earlier one. A row's file is its
thumbnail, and its other measurements are those of one real pair.
"""

import hashlib
import io
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageOps

from benchmarks.workload import CLIP, open_recipe, pairs_folder
from pairsieve.jobs.ledger import Ledger, Plan
from pairsieve.storage.folder import Folder, footer_with
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE, fingerprint
from tests.harness import flags, run

CHUNK, COPY_EVERY, BANK_SIDE = 2000, 10, 240
EDITS = [
    lambda image: image.resize((140, 140)),
    lambda image: image.crop((8, 4, 152, 148)),
    lambda image: image.crop((30, 10, 155, 135)),
    lambda image: ImageOps.expand(image, 13, "white"),
    lambda image: image.convert("L").convert("RGB"),
    ImageOps.mirror,
]


def curate(options):
    """The command of the small real job, less its `--out`. Run on a stored job, it goes on from the ledger."""
    recipe = open_recipe(options) | {"size": {"min_side": THUMBNAIL_SIDE}, "export": {"format": "none"}}
    return ["curate", pairs_folder(options, 32, seed=-1), *flags(recipe)]


def stored_pairs(options, count):
    """Chunks of `count` rows or more. They are kept under `--work`, at 8 GB for a million rows."""
    folder = options.work.resolve() / "stored-pairs"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        if not (folder / "bank.npz").exists():
            run(*curate(options), "--out", folder / "small", "--overwrite")
            process.submit(_write_bank, options.photos, folder).result()
    ledger = Ledger(Folder.at(folder))
    missing = [chunk for chunk in range(-(-count // CHUNK)) if not ledger.files.has(ledger.measured(chunk))]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as processes:
        list(processes.map(partial(_write_chunk, folder), missing))
    return ledger


def stored_job(options, count, out):
    """A job in `out` whose rows are all measured, and which has not decided."""
    stored, job = stored_pairs(options, count), Ledger(Folder.at(out))
    for name in ("job.json", "source.json"):
        job.files.adopt(name, stored.out / "small/ledger")
    for chunk in range(count // CHUNK):
        job.files.adopt(job.rows(chunk), stored.files)
        job.files.adopt(job.measured(chunk), stored.files)
    job.write_plan(Plan(chunks=[CHUNK] * (count // CHUNK)))
    return job


def original_of(row):
    """Copies are the last row of every ten, and never of another copy."""
    earlier = int(np.random.default_rng([1, row]).integers(row))
    return earlier - (earlier % COPY_EVERY == COPY_EVERY - 1)


def _write_bank(photos, folder):
    """The photos, small, with their real embeddings."""
    import torch

    from pairsieve_worker.images.tensors import ImageTensors
    from pairsieve_worker.models.clip import Clip
    from pairsieve_worker.models.device import Device

    names = [json.loads(line)["file"] for line in (photos / "captions.jsonl").read_text().splitlines()][:500]
    images = [Image.open(photos / "images" / name).convert("RGB") for name in names]
    clip = Clip(CLIP.model, CLIP.pretrained, Device())
    views = (ImageTensors([torch.from_numpy(np.array(image)).permute(2, 0, 1)]).resized(clip.side) for image in images)
    embeddings = np.concatenate([clip.embed_images(view).cpu().numpy() for view in views])
    np.savez(folder / "bank.npz", embeddings=embeddings, pixels=[image.resize((BANK_SIDE,) * 2) for image in images])


@cache
def _bank(folder):
    pixels, embeddings = (np.load(folder / "bank.npz")[name] for name in ("pixels", "embeddings"))
    return list(map(Image.fromarray, pixels)), embeddings.mean(0), embeddings - embeddings.mean(0)


def _like_a_photo(folder, rng):
    spread = _bank(folder)[2]
    return rng.standard_normal(len(spread), np.float32) @ spread / len(spread) ** 0.5


def _blend(folder, row):
    (images, mean, spread), rng = _bank(folder), np.random.default_rng(row)
    photos, corners = rng.integers(len(images), size=3), rng.integers(BANK_SIDE - THUMBNAIL_SIDE, size=(3, 2))
    boxes = np.hstack([corners, corners + THUMBNAIL_SIDE]).tolist()
    scene, *others = (images[photo].crop(box) for photo, box in zip(photos, boxes, strict=True))
    own = Image.blend(*(other.transpose(rng.integers(7)) for other in others), 0.5)
    embedding = mean + 0.65 * spread[photos[0]] + 0.45 * spread[rng.integers(len(spread))]
    embedding += 0.6 * _like_a_photo(folder, rng)
    return Image.blend(own, scene, 0.3), embedding / np.linalg.norm(embedding)


def _measured(folder, row):
    is_copy = row % COPY_EVERY == COPY_EVERY - 1
    image, embedding = _blend(folder, original_of(row) if is_copy else row)
    if is_copy:
        rng = np.random.default_rng(row)
        cosine, away = max(0.83, 1 - rng.gamma(2, 0.025)), _like_a_photo(folder, rng)
        embedding = embedding + away / np.linalg.norm(away) * (cosine**-2 - 1) ** 0.5
        image = EDITS[rng.integers(len(EDITS))](image)
    found = fingerprint(image) | {"width": THUMBNAIL_SIDE, "height": THUMBNAIL_SIDE}
    found["embedding"] = (embedding / np.linalg.norm(embedding)).astype(np.float16).tobytes()
    return found | {"sha256": hashlib.sha256(found["thumbnail"]).hexdigest(), "file_bytes": len(found["thumbnail"])}


def _write_chunk(folder, chunk):
    small, ledger = Ledger(Folder.at(folder / "small")), Ledger(Folder.at(folder))
    numbers, name = chunk * CHUNK + np.arange(CHUNK), ledger.measured(chunk)
    pattern = np.full(CHUNK, small.out.read_table("verdicts.parquet")["kept"].index(True).as_py())

    def repeated(table, columns):
        sheet = Sheet(table.take(pattern), pa.table(columns))
        return sheet.table(table.schema.remove_metadata())

    with small.files.parquet(small.measured(0)) as parquet:
        new = pa.Table.from_pylist([_measured(folder, row) for row in numbers.tolist()])
        measured = repeated(parquet.read(), new).replace_schema_metadata(footer_with(small.files.notes(parquet)))
    packing = {field.name: "none" if field.type == pa.binary() else "snappy" for field in measured.schema}
    file = io.BytesIO()
    pq.write_table(measured, file, 256, compression=packing, use_dictionary=False, write_statistics=False)
    data, offsets = file.getvalue(), [0]
    for thumbnail in new["thumbnail"].to_pylist():
        offsets.append(data.index(thumbnail, offsets[-1]))
    places = {"uri": pa.nulls(CHUNK), "blob": [name] * CHUNK, "offset": offsets[1:], "length": new["file_bytes"]}
    rows = {"row": numbers, "key": [f"{number:09d}" for number in numbers], **places}
    ledger.files.write_table(ledger.rows(chunk), repeated(small.files.read_table(small.rows(0)), rows), {})
    ledger.files.write(name, data, sync=False)
