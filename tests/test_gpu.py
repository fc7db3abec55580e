"""The GPU path against the CPU's. A small model with random weights stands in, so these need no download."""

import json
from io import BytesIO

import numpy as np
import pytest
import torch
from PIL import Image

from tests.harness import EXAMPLES, OFF, Server

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
PHOTOS = sorted((EXAMPLES / "photos/images").iterdir())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    import open_clip
    from safetensors.torch import save_model

    folder = tmp_path_factory.mktemp("model")
    config = {
        "embed_dim": 64,
        "vision_cfg": {"image_size": 224, "layers": 2, "width": 128, "patch_size": 32},
        "text_cfg": {"context_length": 32, "width": 64, "heads": 2, "layers": 2},
    }
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    torch.manual_seed(0)
    save_model(
        open_clip.create_model(f"local-dir:{folder}", load_weights=False), folder / "open_clip_model.safetensors"
    )
    return str(folder)


def saved(path, mode="RGB", **options):
    file = BytesIO()
    Image.open(path).convert(mode).save(file, "JPEG", quality=90, **options)
    return file.getvalue()


def awkward_files():
    turned = Image.Exif()
    turned[0x0112] = 6
    whole = saved(PHOTOS[0])
    return [
        saved(PHOTOS[1], "CMYK"),
        saved(PHOTOS[2], progressive=True),
        saved(PHOTOS[3], exif=turned),
        saved(PHOTOS[4], "L"),
        whole[: len(whole) // 2],
        whole[: len(whole) // 2] + b"\xff\xd9",
        whole[: len(whole) * 19 // 20] + b"\xff\xd9",
    ]


def test_the_gpu_gives_the_verdicts_of_the_plain_cpu_path(model, tmp_path):
    files = [*(path.read_bytes() for path in sorted((EXAMPLES / "images").iterdir())), *awkward_files()]
    rows = [{"image": file, "caption": "A photo of something"} for file in files if file]
    recipe = {"clip": {"model": model, "min_score": -1}, "aesthetic": {"score": "none"}, "recaption": OFF}
    sides = []
    for name, settings in {"CUDA": {}, "CPU": {"device": "cpu", "exact": True}}.items():
        with Server(tmp_path / name, allow_model=model, **settings) as server:
            job = server.curate(rows, recipe)
            assert name in server.client.report(job).devices[0]
            assert "JPEG decoder" not in server.log.read_text()
            sides.append(server.verdicts(job))
    gpu, cpu = ([(verdict["reason"], verdict["duplicate_of"], verdict["width"]) for verdict in side] for side in sides)
    assert gpu == cpu
    assert [reason for reason, _, _ in gpu[-3:]] == ["truncated"] * 3
    gpu, cpu = (np.array([verdict["clip_score"] for verdict in side], float) for side in sides)
    assert np.nanmax(np.abs(gpu - cpu)) < 0.005


def test_the_gpu_decodes_as_pillow_does():
    from pairsieve_worker.models.jpeg_decoder import JpegDecoder

    files = [saved(path, subsampling=number % 3) for number, path in enumerate(PHOTOS)]
    expected = [np.asarray(Image.open(BytesIO(file)), np.int16) for file in files]
    arrays = [np.frombuffer(bytearray(file), np.uint8) for file in files]
    images = JpegDecoder(torch.device("cuda")).decode(arrays, np.array([one.shape[:2] for one in expected]))
    for image, pixels in zip(images, expected, strict=True):
        assert np.abs(image.permute(1, 2, 0).cpu().numpy() - pixels).mean() < 2


def test_compiled_towers_agree_with_plain_ones_in_any_batch(model):
    from pairsieve_worker.models.clip import Clip
    from pairsieve_worker.models.device import Device

    clip, captions = Clip(model, None, Device("cuda")), [f"caption number {n}" for n in range(70)]
    views = torch.randint(256, (70, 3, 224, 224), dtype=torch.uint8, device="cuda")
    plain = clip.embed_images(views[:5]), clip.embed_captions(captions[:5])
    clip.compile()
    assert clip._compiled
    for before, after in zip(plain, (clip.embed_images(views), clip.embed_captions(captions)), strict=True):
        assert (before - after[:5]).abs().max() < 0.003
