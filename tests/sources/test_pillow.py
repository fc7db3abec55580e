import io

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from pairsieve.errors import BadRow
from pairsieve.sources.pillow import image_file
from pairsieve_worker.images.decode import decode
from tests.harness import picture

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def opened(data):
    return Image.open(io.BytesIO(data))


def shown(data):
    image = decode(data, 10**8)
    return image.size, image.tobytes()


def sideways(format="JPEG", mode="RGB"):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    opened(picture(1, (60, 40))).convert(mode).save(file, format, exif=exif, icc_profile=PROFILE)
    return file.getvalue()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF"])
def test_an_unchanged_image_is_its_own_file(tmp_path, format):
    (path := tmp_path / "photo").write_bytes(data := sideways(format))
    with Image.open(path) as left_behind, Image.open(path) as decoded:
        decoded.load()
    unread = opened(data)
    assert [image_file(image) for image in (left_behind, decoded, unread)] == [data] * 3
    assert unread.tobytes() == decoded.tobytes()


def test_an_image_that_is_not_decoded_stays_so():
    image = opened(picture(1, format="PNG"))
    image_file(image)
    assert image.tile


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.thumbnail((50, 50)),
        lambda image: image.draft("RGB", (50, 50)),
        lambda image: image.paste("red", (0, 0, 9, 9)),
        lambda image: image.putalpha(100),
    ],
)
def test_a_change_in_place_is_kept(tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(picture(1))
    image = Image.open(tmp_path / "a.jpg")
    change(image)
    stored = opened(image_file(image))
    assert (stored.format, stored.size, stored.tobytes()) == ("PNG", image.size, image.tobytes())


def test_a_file_that_was_replaced_is_not_taken_for_the_image(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(picture(1))
    (image := Image.open(path)).load()
    for data in picture(2), b"no image":
        path.write_bytes(data)
        assert shown(image_file(image)) == shown(picture(1))


def test_the_chosen_frame_is_kept(tmp_path):
    first, second = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))
    first.save(tmp_path / "a.gif", append_images=[second])
    with Image.open(tmp_path / "a.gif") as image:
        image.seek(1)
        assert shown(image_file(image)) == ((9, 9), second.tobytes())


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "RGB"), ("JPEG", "CMYK"), ("PNG", "RGB"), ("TIFF", "RGB")])
@pytest.mark.parametrize("derive", [Image.Image.copy, ImageOps.exif_transpose])
def test_a_derived_image_is_turned_once_and_keeps_its_profile(format, mode, derive):
    stored = image_file(derive(opened(data := sideways(format, mode))))
    assert stored != data and shown(stored) == shown(data) and shown(stored)[0] == (40, 60)
    assert opened(stored).info["icc_profile"] == PROFILE


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "LAB", "I", "I;16", "I;16B", "F"])
def test_no_mode_loses_a_value(mode):
    size = len(Image.new(mode, (8, 8)).tobytes())
    image = Image.frombytes(mode, (8, 8), np.random.default_rng(0).integers(0, 120, size, np.uint8).tobytes())
    if mode == "P":
        image.putpalette(bytes(range(256)) * 3)
    assert np.array_equal(opened(image_file(image)), image)


@pytest.mark.parametrize("mode", ["YCbCr", "HSV", "RGBX", "PA"])
def test_a_mode_that_no_file_has_keeps_its_colours(mode):
    image = opened(picture(1)).convert(mode)
    assert shown(image_file(image))[1] == image.convert("RGB").tobytes()


def test_a_truncated_file_is_left_for_the_load_stage():
    assert image_file(opened(picture(1)[:2000])) == picture(1)[:2000]


def test_a_closed_image_costs_its_row():
    (image := Image.new("RGB", (9, 9))).close()
    with pytest.raises(BadRow, match="closed image"):
        image_file(image)
