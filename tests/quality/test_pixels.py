from random import Random

import numpy as np
import pytest
import torch

from benchmarks.junk import DAMAGE
from benchmarks.quality import pictures_of, reasons
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.quality.checks import PIXEL_SCHEMA
from pairsieve_worker.quality.pixels import pixel_statistics


@pytest.fixture(scope="module")
def mixed(photos):
    damaged = [edit(photos["coffee"].open(), Random(0)) for edit in DAMAGE.values()]
    return pictures_of([photo.path.read_bytes() for photo in photos.values()] + damaged)


def grey(levels):
    return torch.from_numpy(levels.clip(0, 255).astype(np.uint8)).expand(3, -1, -1)


@pytest.mark.parametrize("size", [(1, 1), (1, 900), (900, 1), (2, 3), (63, 65), (1500, 2100)])
def test_any_size_gives_finite_numbers(size):
    noise = np.random.default_rng(0).integers(0, 256, size)
    columns = pixel_statistics(ImageTensors([grey(noise), grey(np.zeros(size)), grey(np.full(size, 255))]))
    assert list(columns) == PIXEL_SCHEMA.names
    for values in columns.values():
        assert values.shape == (3,) and values.dtype == np.float32 and np.isfinite(values).all()


def test_batch_mates_change_nothing(mixed):
    together = pixel_statistics(mixed)
    for row, image in enumerate(mixed.images):
        for name, alone in pixel_statistics(ImageTensors([image])).items():
            assert alone[0] == pytest.approx(together[name][row], rel=1e-4, abs=1e-4), name


def test_another_decoders_rounding_changes_no_reason(mixed):
    rng = np.random.default_rng(0)
    errors = (rng.choice([-2, -1, 0, 1, 2], image.shape, p=[0.05, 0.2, 0.5, 0.2, 0.05]) for image in mixed.images)
    nudged = [
        (image + torch.from_numpy(error)).clamp(0, 255).byte()
        for image, error in zip(mixed.images, errors, strict=True)
    ]
    assert reasons(ImageTensors(nudged)) == reasons(mixed)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_gives_the_same_reasons(mixed):
    assert reasons(ImageTensors([image.cuda() for image in mixed.images])) == reasons(mixed)


def test_sharpness_falls_as_blur_grows(photos):
    from torchvision.transforms.functional import gaussian_blur

    (image,) = pictures_of([photos["cat"].path.read_bytes()]).images
    ladder = ImageTensors([image, *(gaussian_blur(image, 13, sigma) for sigma in (0.7, 1.5, 3))])
    assert (np.diff(pixel_statistics(ladder)["sharpness"]) < 0).all()


def test_contrast_score_is_contrast_less_variation_on_the_images_own_pixels():
    stroke = np.zeros((28, 28))
    stroke[4:24, 10:18] = 255
    noisy = stroke + np.random.default_rng(0).normal(0, 80, stroke.shape)
    clean, spoilt, faded = pixel_statistics(ImageTensors([grey(stroke), grey(noisy), grey(stroke / 5)]))[
        "contrast_score"
    ]
    variation = (abs(np.diff(stroke, axis=0)).sum() + abs(np.diff(stroke, axis=1)).sum()) / stroke.size
    assert clean == pytest.approx((stroke.std() - 1.6 * variation) / 255, abs=0.02)
    assert spoilt < faded < clean


def test_a_sharp_thumbnail_is_not_blurry(photos):
    small = torch.from_numpy(np.array(photos["astronaut"].open().reduce(10))).permute(2, 0, 1)
    assert reasons(ImageTensors([small])) == [None]
