"""Captions a second: transformers' `generate` beside pairsieve's captioner, on the same decoded photos.

    python -m benchmarks.recaption PHOTOS [--model NAME | --random-weights] [--count N]

PHOTOS holds JPEGs, at any depth. If it has a captions.jsonl, people's captions are scored too.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import TypeVar

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.functional import pil_to_tensor
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.random_models import random_captioner
from benchmarks.workload import parser
from pairsieve.recipe.image import ClipOptions
from pairsieve.recipe.recaption import RecaptionOptions
from pairsieve_worker.images.tensors import ImageTensors
from pairsieve_worker.models.captioner import Captioner
from pairsieve_worker.models.device import Device
from pairsieve_worker.models.hub import find_model

OPTIONS = RecaptionOptions()
T = TypeVar("T")


class Baseline:
    """`generate` on one tile a picture: bfloat16 on a GPU, float32 on a CPU.

    It gets pairsieve's resizing and a prompt tokenized once, so that the processor's slowness is not held against it.
    """

    def __init__(self, folder: Path, device: Device) -> None:
        self.processor = AutoProcessor.from_pretrained(folder, do_image_splitting=False)
        dtype = torch.bfloat16 if device.is_gpu else torch.float32
        self.model = AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype).to(device.torch)
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": OPTIONS.prompt}]}]
        text = f"{self.processor.apply_chat_template(chat, add_generation_prompt=True)} {OPTIONS.answer_start}"
        example = self.processor(images=[torch.zeros(3, 64, 64, dtype=torch.uint8)], text=text, return_tensors="pt")
        self.prompt, self.side = example["input_ids"].to(device.torch), example["pixel_values"].shape[-1]

    @torch.inference_mode()
    def caption(self, images: list[Tensor], batch: int) -> tuple[list[str], list[int]]:
        """The captions, and how many tokens each took."""
        captions, lengths = [], []
        for start in range(0, len(images), batch):
            tiles = ImageTensors(images[start : start + batch]).resized(self.side)
            prompts = self.prompt.repeat(len(tiles), 1)
            tokens = self.model.generate(
                input_ids=prompts,
                attention_mask=torch.ones_like(prompts),
                pixel_values=(tiles[:, None] / 127.5 - 1).to(self.model.dtype),
                max_new_tokens=OPTIONS.max_tokens,
                do_sample=False,
            )
            new = tokens[:, prompts.shape[1] :].cpu()
            captions += self.processor.batch_decode(new, skip_special_tokens=True)
            lengths += (new != self.model.generation_config.pad_token_id).sum(1).tolist()
        return [OPTIONS.answer_start + text for text in captions], lengths


def timed(name: str, work: Callable[[list[Tensor]], T], images: list[Tensor], warm_up: int) -> tuple[T, float]:
    work(images[:warm_up])
    start, start_cpu = time.perf_counter(), time.process_time()
    result = work(images)
    rate, cpu = len(images) / (time.perf_counter() - start), (time.process_time() - start_cpu) / len(images)
    print(f"{name:<26}{rate:9.2f} captions/s {1000 * cpu:9.1f} ms of CPU time each", flush=True)
    return result, rate


def peoples_captions(photos: Path, files: list[Path]) -> list[list[str]] | None:
    """Rows hold `file` and either `captions` or `caption`."""
    if not (photos / "captions.jsonl").exists():
        return None
    rows = [json.loads(line) for line in (photos / "captions.jsonl").read_text().splitlines()]
    by_name = {Path(row["file"]).name: row.get("captions") or [row["caption"]] for row in rows}
    return [by_name[file.name] for file in files]


def print_scores(captions: dict[str, list[list[str]]], images: list[Tensor], device: Device) -> None:
    from pairsieve_worker.models.clip import Clip

    clip = Clip(ClipOptions().model, ClipOptions().pretrained, device)
    embedded = clip.embed_images(ImageTensors(images).resized(clip.side, clip.crop))
    for name, texts in captions.items():
        scores = [float((clip.embed_captions(own) @ image).mean()) for own, image in zip(texts, embedded, strict=True)]
        print(f"mean CLIP score, {name}: {mean(scores):.3f}")


def compare(folder: Path, images: list[Tensor], device: Device) -> dict[str, list[list[str]]]:
    baseline, captioner = Baseline(folder, device), Captioner(str(folder), device)
    rates = {}
    for batch in (256, 512, 1024, 2048) if device.is_gpu else (8,):
        if not rates or batch <= len(images):
            work = partial(baseline.caption, batch=batch)
            warm_up = batch if device.is_gpu else 1
            try:
                (theirs, lengths), rates[batch] = timed(f"generate, batch {batch}", work, images, warm_up)
            except torch.OutOfMemoryError:
                print(f"generate, batch {batch}: out of memory")
                break

    def both_halves_of_caption(some: list[Tensor]) -> tuple[list[str], list[int]]:
        answers = captioner.answers(ImageTensors(some), OPTIONS)
        return captioner.read(answers, OPTIONS), [len(answer) for answer in answers]

    warm_up = captioner.batch_size if device.is_gpu else 1
    (ours, counted), rate = timed("pairsieve", both_halves_of_caption, images, warm_up)
    best = max(rates, key=rates.__getitem__)
    print(
        f"recaption, against generate at its best batch, {best}: "
        f"{rate:,.2f} captions/s against {rates[best]:,.2f}, {rate / rates[best]:.2f}x"
    )
    print(f"mean tokens: generate {mean(lengths):.1f}, pairsieve {mean(counted):.1f}")
    return {"generate": [[text] for text in theirs], "pairsieve": [[text] for text in ours]}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--model", default=OPTIONS.model, help="a SmolVLM, by hub name or folder")
    options.add_argument("--count", type=int, help="photos to caption, repeated if need be (48; 2,048 on a GPU)")
    arguments = options.parse_args()
    if arguments.random_weights and arguments.model != OPTIONS.model:
        options.error("--random-weights makes the default model only")
    device = Device()
    found = sorted(arguments.photos.rglob("*.jpg"))
    if not found:
        options.error(f"{arguments.photos} holds no .jpg files")
    files = list(islice(cycle(found), arguments.count or (2048 if device.is_gpu else 48)))
    decoded = {file: pil_to_tensor(Image.open(file).convert("RGB")).to(device.torch) for file in set(files)}
    images = [decoded[file] for file in files]
    print(f"{len(images)} photos on {device.description}, at most {OPTIONS.max_tokens} new tokens each")
    if arguments.random_weights:
        compare(random_captioner(arguments.photos, arguments.work / "random-captioner"), images, device)
    else:
        captions = compare(find_model(arguments.model).folder, images, device)
        people = peoples_captions(arguments.photos, files)
        print_scores(captions | ({"people": people} if people else {}), images, device)


if __name__ == "__main__":
    main()
