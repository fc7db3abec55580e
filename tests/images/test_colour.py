import random
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from pairsieve_worker.images import colour
from pairsieve_worker.images.decode import decode, probe
from tests.images import profiles
from tests.images.test_decode import FORMATS, PIXELS, difference, picture, saved, turned

PROPHOTO = profiles.prophoto()
COLOUR = (150, 110, 80)
IN_SRGB = profiles.prophoto_in_srgb(COLOUR)


def with_profile(image, form, profile):
    if form == "GIF":
        data, blocks = saved(image, form), [profile[start : start + 255] for start in range(0, len(profile), 255)]
        place = 13 + (6 << (data[10] & 7))
        extension = b"\x21\xff\x0bICCRGBG1012" + b"".join(bytes([len(block)]) + block for block in blocks) + b"\0"
        return data[:place] + extension + data[place:]
    if form == "BMP":
        data = saved(image, form)
        header = struct.pack("<I", 124) + data[18:54] + bytes(16) + b"DEBM" + bytes(52)
        header += struct.pack("<III", len(data) + 84 - 14, len(profile), 0)
        return data[:10] + struct.pack("<I", 14 + 124) + header + data[54:] + profile
    return saved(image, form, icc_profile=profile, **({} if form == "TIFF" else {"quality": 100}))


def seen(data, max_side=None):
    image = decode(data, PIXELS, max_side)
    assert (image.mode, image.info) == ("RGB", {})
    return image.getpixel((0, 0))


@pytest.mark.parametrize("max_side", [None, 20])
@pytest.mark.parametrize("form", FORMATS)
def test_a_profile_is_applied_in_every_format(form, max_side):
    assert np.abs(IN_SRGB - COLOUR).max() > 40
    data = with_profile(Image.new("RGB", (64, 64), COLOUR), form, PROPHOTO)
    assert seen(data, max_side) == pytest.approx(IN_SRGB, abs=4)


def test_a_whole_picture_gets_the_colours_that_the_profile_defines():
    data = saved(picture(), "PNG", icc_profile=PROPHOTO, exif=turned(3))
    expected = profiles.prophoto_in_srgb(picture().rotate(180))
    assert np.abs(np.asarray(decode(data, PIXELS)) - expected).mean() < 0.5


@pytest.mark.parametrize(
    ("mode", "value", "form", "profile", "expected"),
    [
        ("P", COLOUR, "PNG", PROPHOTO, IN_SRGB),
        ("RGBA", (*COLOUR, 255), "PNG", PROPHOTO, IN_SRGB),
        ("RGBA", (*COLOUR, 0), "PNG", PROPHOTO, [255] * 3),
        ("L", 100, "JPEG", PROPHOTO, profiles.prophoto_in_srgb([100] * 3)),
        ("L", 51, "JPEG", profiles.linear_grey(), profiles.to_levels([0.2] * 3)),
        ("LA", (51, 255), "PNG", profiles.linear_grey(), profiles.to_levels([0.2] * 3)),
        ("I;16", 51 * 257, "PNG", profiles.linear_grey(), profiles.to_levels([0.2] * 3)),
        ("CMYK", (255, 0, 0, 0), "JPEG", profiles.grey_inks(), profiles.to_levels([0.184] * 3)),
        ("CMYK", (255, 0, 0, 0), "TIFF", profiles.grey_inks(), profiles.to_levels([0.184] * 3)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_profiles_of_every_kind_of_pixel(mode, value, form, profile, expected):
    data = saved(Image.new(mode, (48, 48), value), form, icc_profile=profile)
    assert seen(data, 16) == pytest.approx(expected, abs=2)


def test_a_profile_behind_a_jpegs_frame_header_is_found():
    data, segment = saved(Image.new("RGB", (8, 8), COLOUR)), b"ICC_PROFILE\0\1\1" + PROPHOTO
    data = data.replace(b"\xff\xda", b"\xff\xe2" + (len(segment) + 2).to_bytes(2) + segment + b"\xff\xda")
    assert seen(data) == pytest.approx(IN_SRGB, abs=4)


def test_a_jpeg_in_other_colours_takes_no_short_way():
    header = probe(saved(picture(), icc_profile=PROPHOTO), PIXELS)
    assert (header.copyable, header.gpu_ready) == (False, False)


@pytest.mark.parametrize(
    "profile",
    [
        pytest.param(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), id="sRGB as a formula"),
        pytest.param(profiles.srgb(), id="sRGB as a table"),
        pytest.param(profiles.srgb(points=26), id="sRGB as a coarse table"),
        pytest.param(b"nonsense", id="nonsense"),
        pytest.param(PROPHOTO[:200], id="cut short"),
        pytest.param(PROPHOTO.replace(b"gTRC", b"none"), id="lacks a curve"),
        pytest.param(profiles.grey_inks(), id="for CMYK"),
        pytest.param(profiles.linear_grey(), id="for grey"),
    ],
)
def test_srgb_and_useless_profiles_change_nothing(profile):
    data = saved(picture(), icc_profile=profile)
    assert probe(data, PIXELS).gpu_ready
    assert difference(decode(data, PIXELS), decode(saved(picture()), PIXELS)) == 0


def png_chunk(content, checksum=None):
    checksum = zlib.crc32(b"iCCP" + content) if checksum is None else checksum
    return struct.pack(">I4s", len(content), b"iCCP") + content + checksum.to_bytes(4)


@pytest.mark.parametrize(
    ("form", "place", "damaged"),
    [
        pytest.param("JPEG", 20, b"\xff\xe2\0\x0eICC_PROFILE\0", id="empty segment"),
        pytest.param("PNG", 33, png_chunk(b"name\0\0" + zlib.compress(PROPHOTO), checksum=0), id="wrong checksum"),
        pytest.param("PNG", 33, png_chunk(b"name\0\7" + PROPHOTO), id="unknown compression"),
        pytest.param("PNG", 33, png_chunk(b"name\0\0" + zlib.compress(bytes(2_000_000))), id="too large"),
    ],
)
def test_a_profile_in_damaged_wrapping_does_not_cost_the_image(form, place, damaged):
    data = saved(picture(), form)
    assert difference(decode(data[:place] + damaged + data[place:], PIXELS), decode(data, PIXELS)) == 0


@pytest.mark.parametrize(("mode", "profile"), [("RGB", PROPHOTO), ("CMYK", profiles.grey_inks())], ids=["RGB", "CMYK"])
def test_random_damage_to_a_profile_never_costs_the_image(mode, profile):
    rng = random.Random(0)
    for _ in range(40):
        damaged = bytearray(profile)
        for _ in range(3):
            damaged[rng.randrange(300)] = rng.randrange(256)
        assert decode(saved(picture().convert(mode), icc_profile=bytes(damaged)), PIXELS).size == picture().size


def test_a_profile_is_worked_out_once(monkeypatch):
    built, build = [], ImageCms.buildTransform
    monkeypatch.setattr(colour, "_conversions", {})
    monkeypatch.setattr(ImageCms, "buildTransform", lambda *arguments: built.append(1) or build(*arguments))
    for profile in [PROPHOTO, profiles.srgb()] * 3:
        decode(saved(picture(), icc_profile=profile), PIXELS)
    assert len(built) == 2


def test_real_profiles_are_taken_for_srgb_if_and_only_if_they_say_so(shared_data):
    verdicts = set()
    for path in shared_data.glob("photos/**/*.jpg"):
        with Image.open(path) as image:
            profile = image.info.get("icc_profile", b"")
        if profile[16:20] == b"RGB ":
            name = ImageCms.core.profile_frombytes(profile).profile_description
            verdicts.add(("sRGB" in name, probe(path.read_bytes(), PIXELS).copyable))
    assert verdicts == {(True, True), (False, False)}
