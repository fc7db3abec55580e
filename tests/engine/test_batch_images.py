"""The GPU's way of loading, run on the CPU: TorchCodec then decodes with libjpeg in nvJPEG's place."""

import os
import signal
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from PIL import Image

from pairsieve.errors import BadRow, Unavailable
from pairsieve.guards.limits import Limits
from pairsieve.recipe import Recipe
from pairsieve.settings import Settings
from pairsieve_worker.engine import gpu_loading
from pairsieve_worker.engine.batch_images import BatchImages
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.images.jpeg import without_exif
from pairsieve_worker.models.jpeg_decoder import JpegDecoder
from pairsieve_worker.quality.pixels import pixel_statistics
from pairsieve_worker.steps.resources import Resources
from tests.harness import picture
from tests.test_gpu import PHOTOS, awkward_files, saved

FILES = [PHOTOS[5].read_bytes(), *awkward_files(), BadRow("timeout", "Too slow."), picture(1, format="PNG"), picture(2)]
STATUSES = ["ok"] * 5 + ["truncated"] * 3 + ["timeout", "ok", "ok"]
GOOD = np.flatnonzero(np.array(STATUSES) == "ok")
FACTS = ["load_status", "load_detail", "width", "height", "sha256", "file_bytes"]


@pytest.fixture(scope="module")
def resources():
    return Resources(Settings(device="cpu"))


@pytest.fixture
def batch(resources):
    def of(files, known=None):
        sheet = Sheet(pa.table({"key": list(map(str, range(len(files))))}), *([known] if known else []))
        return BatchImages(resources.context(Recipe(), Limits()), sheet, files, True)

    return of


@pytest.fixture
def use_gpu(resources, monkeypatch):
    """Returns the files that the decoder is then given."""
    decoders = pytest.importorskip("torchcodec.decoders", reason="it is installed on Linux alone")
    device, handed_over = resources.context(Recipe(), Limits()).models.device, []

    def use(after=lambda images: images, passes_trial=True):
        """`after` changes what the decoder returns."""

        def decode(files, decode_jpeg=decoders.decode_jpeg, **options):
            handed_over.extend(file.numpy().tobytes() for file in files)
            return after(decode_jpeg(files, **options))

        monkeypatch.setattr(device, "jpeg_decoder", JpegDecoder(device.torch))
        if passes_trial:
            device.jpeg_decoder.decode([np.frombuffer(bytearray(picture(0)), np.uint8)], np.array([[220, 240]]))
        monkeypatch.setattr(decoders, "decode_jpeg", decode)
        monkeypatch.setattr(gpu_loading, "MOST_FILES", 3)
        return handed_over

    return use


def loaded(images):
    return images.load(np.arange(len(FILES))), images.pictures(GOOD)


def assert_same_pixels(ours, theirs):
    assert [torch.equal(*pair) for pair in zip(ours.images, theirs.images, strict=True)] == [True] * len(ours)


def test_every_file_loads_alike_on_both_paths(batch, use_gpu):
    plain, plain_pictures = loaded(batch(FILES))
    handed_over = use_gpu()
    fast, fast_pictures = loaded(batch(FILES))
    assert handed_over == [without_exif(FILES[0]), FILES[-1]]
    assert fast["load_status"].to_pylist() == STATUSES
    assert fast.select(FACTS) == plain.select(FACTS)
    assert_same_pixels(fast_pictures, plain_pictures)
    for ours, theirs in zip(*(table["phash"].take(GOOD).to_pylist() for table in (fast, plain)), strict=True):
        assert (int(ours, 16) ^ int(theirs, 16)).bit_count() <= 2
    ours, theirs = pixel_statistics(fast_pictures), pixel_statistics(plain_pictures)
    for name in ours:
        assert ours[name] == pytest.approx(theirs[name], rel=0.02, abs=0.01), name


def test_fewer_rows_keep_their_own_pictures_and_views(batch, use_gpu):
    handed_over, images = use_gpu(), batch(FILES)
    whole = loaded(images)[1]
    view, decoded = whole.resized(32), len(handed_over)
    some = images.pictures(GOOD[[1, 6]])
    assert torch.equal(some.resized(32), view[[1, 6]])
    assert torch.equal(some.images[1], whole.images[6])
    assert len(handed_over) == decoded


def raising(error):
    def after(_):
        raise error

    return after


@pytest.mark.parametrize(
    ("after", "passes_trial", "calls"),
    [
        (raising(RuntimeError("status 3")), True, 5),
        (lambda images: [image.mT for image in images], True, 5),
        (raising(OSError("libnvjpeg.so.13: cannot open shared object file")), False, 1),
        (lambda images: [image.flip(0) for image in images], False, 1),
    ],
    ids=["refused", "turned", "does not load", "other colours"],
)
def test_pillow_takes_over_from_a_failing_decoder_with_one_warning(batch, use_gpu, caplog, after, passes_trial, calls):
    plain, plain_pictures = loaded(batch(FILES))
    made = []
    use_gpu(lambda images: made.append(1) or after(images), passes_trial)
    for _ in range(7):
        fast, fast_pictures = loaded(batch(FILES))
        assert fast == plain
        assert_same_pixels(fast_pictures, plain_pictures)
    assert len(made) == calls
    assert ["JPEG decoder" in record.message for record in caplog.records] == [True]


def test_pillow_decodes_where_torchcodec_is_missing(batch, use_gpu, monkeypatch, caplog):
    plain = loaded(batch(FILES))[0]
    use_gpu(passes_trial=False)
    monkeypatch.setitem(sys.modules, "torchcodec.decoders", None)
    assert loaded(batch(FILES))[0] == plain
    assert "Pillow decodes all images" in caplog.text


def test_a_lack_of_memory_costs_the_gpu_only_that_batch(batch, use_gpu):
    plain = loaded(batch(FILES))[0]
    handed_over = use_gpu(raising(torch.OutOfMemoryError("full")))
    assert [loaded(batch(FILES))[0] for _ in range(6)] == [plain] * 6
    assert handed_over.count(FILES[-1]) == 6


def test_the_decoder_does_not_turn_an_image_that_pillow_leaves_upright(batch, use_gpu):
    exif = Image.Exif()
    exif[0x0112] = 3
    file = saved(PHOTOS[0], exif=exif)
    # With a count of 0 the tag is void to Pillow, and TorchCodec reads it all the same.
    file = file.replace(b"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x03", b"\x01\x12\x00\x03\x00\x00\x00\x00\x00\x03")
    rows, plain = np.arange(1), batch([file])
    plain.load(rows)
    handed_over, fast = use_gpu(), batch([file])
    fast.load(rows)
    assert len(handed_over) == 1
    assert_same_pixels(fast.pictures(rows), plain.pictures(rows))


class Crash:
    """It kills the subprocess that receives it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGSEGV,)


def test_a_file_that_crashes_its_subprocess_costs_only_its_row(batch, use_gpu):
    use_gpu()
    table = batch([picture(1), Crash(), picture(2), picture(3)]).load(np.arange(4))
    assert table["load_status"].to_pylist() == ["ok", "decoder_crashed", "ok", "ok"]


def test_a_batch_with_no_picture_at_all_has_its_reasons(batch, use_gpu):
    use_gpu()
    assert batch([b"", b"text"]).load(np.arange(2))["load_status"].to_pylist() == ["empty", "not_an_image"]


def test_pictures_of_an_earlier_job_are_loaded_again_unless_a_file_has_changed(batch, use_gpu):
    known, pictures = loaded(batch(FILES))
    use_gpu()
    assert_same_pixels(batch(FILES, known).pictures(GOOD), pictures)
    with pytest.raises(Unavailable, match="'10' has changed"):
        batch([*FILES[:-1], picture(3)], known).pictures(GOOD)


def test_blocks_of_shared_memory_are_used_again(batch, use_gpu):
    def blocks():
        return sum("memfd" in os.path.realpath(entry) for entry in os.scandir("/proc/self/fd"))

    use_gpu()
    loaded(batch(FILES))
    before = blocks()
    loaded(batch(FILES))
    assert blocks() == before > 0
