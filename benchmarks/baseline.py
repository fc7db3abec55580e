"""The usual pipeline, as clip-retrieval runs it: Pillow in a DataLoader feeding open_clip. It embeds and scores."""

import io
import itertools
import os
import shutil
import tarfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import open_clip
import torch
import webdataset
from PIL import Image
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

_KEPT: set[str] = set()  # in each process of a reshard


class Pairs(IterableDataset):
    def __init__(self, tars, preprocess, tokenizer):
        self.tars, self.preprocess, self.tokenizer = tars, preprocess, tokenizer

    def __iter__(self):
        worker = get_worker_info()
        for path in self.tars[worker.id :: worker.num_workers] if worker else self.tars:
            with tarfile.open(path) as tar:
                files = (tar.extractfile(member).read() for member in tar)
                for image, caption in zip(files, files, strict=True):
                    yield self.preprocess(Image.open(io.BytesIO(image))), self.tokenizer([caption.decode()])[0]


class Baseline:
    def __init__(self, model_folder: Path):
        self.on_gpu = torch.cuda.is_available()
        self.device, self.dtype = ("cuda", torch.float16) if self.on_gpu else ("cpu", torch.float32)
        model, _, self.preprocess = open_clip.create_model_and_transforms(f"local-dir:{model_folder}")
        self.model = model.eval().to(self.device, self.dtype)
        self.tokenizer = open_clip.get_tokenizer(f"local-dir:{model_folder}")

    def settings(self):
        """(workers, batch size) to try."""
        cores = os.cpu_count()
        return (
            [(cores, 64), (cores, 128), (cores, 256), (cores * 3 // 4, 128)]
            if self.on_gpu
            else [(0, 8), (1, 4), (1, 16)]
        )

    @torch.inference_mode()
    def rate(self, folder: Path, workers: int, batch_size: int, most: int | None = None) -> float:
        """Pairs per second, from the first batch's end on, so that starting the workers is not held against it."""
        pairs = Pairs(sorted(folder.glob("*.tar")), self.preprocess, self.tokenizer)
        loader = DataLoader(pairs, batch_size, num_workers=workers, pin_memory=self.on_gpu)
        # Every worker has a batch ready at about the same time. Counting those would flatter a short trial.
        untimed, scores, started = max(1, workers), [], 0.0
        for number, (images, tokens) in enumerate(itertools.islice(loader, most and untimed + most // batch_size), 1):
            image = self.model.encode_image(images.to(self.device, non_blocking=True).to(self.dtype), normalize=True)
            text = self.model.encode_text(tokens.to(self.device, non_blocking=True), normalize=True)
            scores.append((image * text).sum(1))
            if number == untimed:
                scores[-1].cpu()
                scores, started = [], time.perf_counter()
        return len(torch.cat(scores).cpu()) / (time.perf_counter() - started)


def reshard(folder: Path, out: Path, kept: set[str]) -> float:
    """Seconds for `webdataset` to copy the kept pairs into new tars, in a process for each core. Nothing is synced."""
    out.mkdir(parents=True, exist_ok=True)
    os.sync()
    started = time.perf_counter()
    with ProcessPoolExecutor(initializer=_KEPT.update, initargs=(kept,)) as processes:
        copied = sum(processes.map(partial(_copy, out), sorted(folder.glob("*.tar"))))
    seconds = time.perf_counter() - started
    assert copied == len(kept)
    shutil.rmtree(out)
    return seconds


def _copy(out: Path, tar: Path) -> int:
    copied = 0
    with webdataset.TarWriter(str(out / tar.name), encoder=False) as writer:
        for sample in webdataset.WebDataset(str(tar), shardshuffle=False):
            if sample["__key__"] in _KEPT:
                writer.write({name: sample[name] for name in ("__key__", "jpg", "txt")})
                copied += 1
    return copied
