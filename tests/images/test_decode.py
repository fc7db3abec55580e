import io
import random

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps
from PIL.JpegImagePlugin import JpegImageFile

from pairsieve.errors import BadRow
from pairsieve_worker.images.decode import ImageInfo, decode, probe

PIXELS = 50_000_000
FORMATS = ["JPEG", "PNG", "WEBP", "GIF", "AVIF", "HEIF", "TIFF", "BMP"]


def picture(width=96, height=64):
    colours = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.BICUBIC)


def saved(image, form="JPEG", **options):
    file = io.BytesIO()
    pillow_heif.register_heif_opener()  # for its writer
    image.save(file, form, **options)
    return file.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif.tobytes()


def difference(first, second):
    assert first.size == second.size
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).mean()


def refusal(read, data, max_pixels=PIXELS):
    with pytest.raises(BadRow) as caught:
        read(data, max_pixels)
    return caught.value


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_is_read_and_most_of_it_is_not_enough(form):
    data = saved(picture(192, 128), form)
    assert probe(data, PIXELS) == ImageInfo(192, 128, form, form == "JPEG", form == "JPEG")
    assert difference(decode(data, PIXELS), picture(192, 128)) < 8
    assert refusal(decode, data[: len(data) * 9 // 10]).reason == "truncated"


@pytest.mark.parametrize("read", [probe, decode])
@pytest.mark.parametrize(
    ("data", "reason", "words"),
    [
        (b"", "empty", "0 bytes"),
        (b"\n<!DOCTYPE html><title>404</title>", "not_an_image", "HTML"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "not_an_image", "not a JPEG"),
        (saved(picture(), "EPS"), "not_an_image", "not a JPEG"),
        (saved(picture(), "PPM"), "not_an_image", "not a JPEG"),
        (saved(picture(), "PNG").replace(b"IHDR\0", b"IHDR\1"), "undecodable", "checksum"),
        (saved(picture())[:3], "truncated", "3 bytes"),
        (saved(picture())[:-2], "truncated", "ends after"),
        (saved(picture())[:900] + bytes(5000), "truncated", "ends after"),
    ],
    ids=["empty", "html", "svg", "eps", "ppm", "damaged", "signature only", "no end", "padded with zeros"],
)
def test_a_bad_file_gets_its_reason(read, data, reason, words):
    error = refusal(read, data)
    assert error.reason == reason
    assert words in error.detail


@pytest.mark.parametrize("read", [probe, decode])
def test_pixels_are_limited(read):
    data = saved(picture(), "PNG")
    read(data, 96 * 64)
    assert refusal(read, data, 96 * 64 - 1).reason == "too_many_pixels"


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory when reading image file")])
def test_running_out_of_memory_is_not_the_files_fault(monkeypatch, error):
    def fail(_):
        raise error

    data = saved(picture())
    monkeypatch.setattr(JpegImageFile, "load", fail)
    with pytest.raises(MemoryError):
        decode(data, PIXELS)


def test_a_thumbnails_end_marker_does_not_complete_a_file():
    data = saved(picture(), comment=saved(picture(8, 8)))
    assert refusal(probe, data[:-100]).reason == "truncated"


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"subsampling": 0}])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_an_end_marker_added_to_a_cut_file_does_not_complete_it(mode, options):
    data = saved(picture(320, 240).convert(mode), **options)
    assert refusal(decode, data[: len(data) // 2] + b"\xff\xd9").reason == "truncated"


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}, {"optimize": True}])
def test_an_image_that_really_is_mid_grey_is_whole(options):
    grey = Image.new("RGB", (320, 240), (128, 128, 128))
    assert difference(decode(saved(grey, **options) + b"trailer", PIXELS), grey) == 0


def with_stray_marker(data):
    return data[:-200] + b"\xff\xc4" + data[-200:]


@pytest.mark.parametrize(
    ("data", "copyable", "gpu_ready"),
    [
        pytest.param(saved(picture(), subsampling=0), True, True, id="4:4:4"),
        pytest.param(saved(picture(), subsampling=1), True, True, id="4:2:2"),
        pytest.param(saved(picture(), restart_marker_rows=1), True, True, id="restart markers"),
        pytest.param(saved(picture(1024, 8), exif=turned(1)), True, True, id="working size"),
        pytest.param(saved(picture(1025, 8)), True, False, id="large"),
        pytest.param(saved(picture(), progressive=True), True, False, id="progressive"),
        pytest.param(saved(picture(), keep_rgb=True), True, False, id="not YCbCr"),
        pytest.param(saved(picture()) + b"\0\0\n", True, False, id="trailing bytes"),
        pytest.param(saved(picture(), "MPO", save_all=True, append_images=[picture()]), True, False, id="two images"),
        pytest.param(saved(picture(), exif=b"Exif\0\0nonsense"), True, True, id="broken EXIF"),
        pytest.param(saved(picture(), exif=turned(3)), False, False, id="turned"),
        pytest.param(saved(picture().convert("L")), False, False, id="grey"),
        pytest.param(saved(picture().convert("CMYK")), False, False, id="CMYK"),
    ],
)
def test_only_plain_jpegs_take_the_short_ways(data, copyable, gpu_ready):
    header = probe(data, PIXELS)
    assert (header.copyable, header.gpu_ready) == (copyable, gpu_ready)
    image = decode(data, PIXELS, None)
    assert (image.mode, image.size) == ("RGB", (header.width, header.height))


def test_a_scan_with_a_stray_marker_is_left_to_pillow():
    assert not probe(with_stray_marker(saved(picture())), PIXELS).gpu_ready


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_exif_rotation_is_applied_once(form, orientation):
    expected = picture()
    expected.info["exif"] = turned(orientation)
    data = saved(picture(), form, exif=turned(orientation))
    header, image = probe(data, PIXELS), decode(data, PIXELS)
    assert difference(image, ImageOps.exif_transpose(expected)) < 8
    assert (header.width, header.height) == image.size
    assert image.getexif().get(ExifTags.Base.Orientation, 1) == 1


@pytest.mark.parametrize("form", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    ("size", "reduced"),
    [
        ((100, 60), (100, 60)),
        ((101, 60), (51, 30)),
        ((300, 200), (100, 67)),
        ((599, 401), (100, 67)),
        ((800, 3), (100, 1)),
    ],
)
def test_reduction_is_by_the_smallest_whole_factor(form, size, reduced):
    data = saved(picture(*size), form)
    assert difference(decode(data, PIXELS, 100), picture(*reduced)) < 25
    assert decode(data, PIXELS, None).size == size


@pytest.mark.parametrize(
    ("image", "options", "colour"),
    [
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), {}, (255, 255, 255)),
        (Image.new("RGBA", (4, 4), (255, 0, 0, 128)), {}, (255, 127, 127)),
        (Image.new("LA", (4, 4), (0, 51)), {}, (204, 204, 204)),
        (Image.new("P", (4, 4), (10, 200, 30)), {}, (10, 200, 30)),
        (Image.new("P", (4, 4), (10, 200, 30)), {"transparency": 0}, (255, 255, 255)),
        (Image.new("I;16", (4, 4), 100 * 257), {}, (100, 100, 100)),
        (Image.new("I;16", (4, 4), 1000), {"transparency": 1000}, (255, 255, 255)),
        (Image.new("F", (4, 4), 0.2), {"form": "TIFF"}, (51, 51, 51)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), {"form": "JPEG"}, (255, 0, 0)),
    ],
)
def test_modes_become_rgb_on_white(image, options, colour):
    assert decode(saved(image, **{"form": "PNG", **options}), PIXELS).getpixel((0, 0)) == colour


@pytest.mark.parametrize("form", ["GIF", "PNG", "WEBP", "TIFF"])
def test_an_animation_gives_its_first_frame(form):
    red, blue = Image.new("RGB", (16, 16), "red"), Image.new("RGB", (16, 16), "blue")
    assert difference(decode(saved(red, form, save_all=True, append_images=[blue]), PIXELS), red) < 3


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", FORMATS)
def test_random_damage_gives_an_image_or_a_reason(form):
    rng, whole, reasons = random.Random(0), saved(picture(), form), set()
    for _ in range(60):
        data = bytearray(whole)
        for _ in range(4):
            data[rng.randrange(min(300, len(data)))] = rng.randrange(256)
        try:
            assert decode(bytes(data), 1_000_000).mode == "RGB"
        except BadRow as error:
            reasons.add(error.reason)
    assert reasons
    assert reasons <= {"not_an_image", "truncated", "undecodable", "too_many_pixels"}


def test_real_awkward_files_decode_to_the_size_that_their_header_gives(shared_data):
    paths = [path for path in shared_data.glob("odd-images/*/*.*") if path.suffix not in (".txt", ".README")]
    assert len(paths) > 150
    for path in paths:
        header, image = probe(path.read_bytes(), PIXELS), decode(path.read_bytes(), PIXELS, None)
        assert (image.mode, image.size) == ("RGB", (header.width, header.height)), path.name


def test_the_eight_real_exif_turns_are_one_picture(shared_data):
    first, *others = (decode(path.read_bytes(), PIXELS, 256) for path in shared_data.glob("odd-images/exif/*.jpg"))
    assert len(others) == 7
    assert max(difference(first, other) for other in others) < 2
