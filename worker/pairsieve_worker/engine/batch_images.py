"""The images of one batch of rows, shared by all stages: plain JPEGs on the GPU, the rest in subprocesses."""

import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pairsieve.errors import BadRow
from pairsieve.schema.rows import Ref
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.images.fingerprint import THUMBNAIL_SIDE
from pairsieve_worker.images.load import Loaded, LoadRequest, changed_file, fingerprints, load
from pairsieve_worker.processes.pool import Died

if TYPE_CHECKING:
    from pairsieve_worker.images.tensors import ImageTensors

File = Ref | bytes | BadRow
_MOST_CALLS = 4  # for one batch; other threads keep further cores busy
_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}


class BatchImages:
    """`files` has one for each row of the sheet. With `keep_pixels`, loading keeps the pixels for later stages."""

    def __init__(self, context: MeasureContext, sheet: Sheet, files: Sequence[File], keep_pixels: bool) -> None:
        self._context = context
        self._sheet = sheet
        self._files = files
        self._keep_pixels = keep_pixels
        self._decoded: dict[int, Any] = {}  # an array from Pillow, or a tensor on the GPU
        self._latest: tuple[list[int], ImageTensors] | None = None

    def load(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """What loading finds out about each row."""
        return self._load(rows, self._keep_pixels)

    def files(self, rows: np.ndarray) -> list[File]:
        return [self._files[row] for row in rows.tolist()]

    def pictures(self, rows: np.ndarray) -> "ImageTensors":
        """Of rows that have loaded, now or in an earlier job."""
        absent = np.array([row for row in rows.tolist() if row not in self._decoded], int)
        for row, columns in zip(absent, self._load(absent, True) if len(absent) else [], strict=True):
            if columns["load_status"] != "ok" or columns["sha256"] != self._sheet.value("sha256", row):
                raise changed_file(self._sheet.value("key", row))
        return self._pictures(rows.tolist())

    def _pictures(self, rows: list[int]) -> "ImageTensors":
        from pairsieve_worker.images.tensors import ImageTensors

        if not self._latest or self._latest[0] != rows:
            self._latest, upload = None, self._context.models.device.upload
            images = (self._decoded[row] for row in rows)
            tensors = [upload(image).permute(2, 0, 1) if isinstance(image, np.ndarray) else image for image in images]
            self._latest = rows, ImageTensors(tensors)
        return self._latest[1]

    def _load(self, rows: np.ndarray, pixels: bool, pillow_only: bool = False) -> list[dict[str, Any]]:
        context, options = self._context, self._context.recipe.load
        device = context.models.device if pixels else None
        # A single pair would wait for a whole bulk batch at nvJPEG's lock.
        on_gpu = device is not None and device.decodes_jpegs and not (pillow_only or context.models.urgent)
        order = LoadRequest(context.limits, pixels, on_gpu, options.checksum)
        column = self._sheet.extra(options.checksum_column) if options.checksum_column else None
        digests = [digest and str(digest) for digest in self._sheet.values(column or "", rows)]
        files = [(self._files[row], digest) for row, digest in zip(rows.tolist(), digests, strict=True)]
        step = -(-len(files) // min(context.processes.count, _MOST_CALLS))
        parts = [files[start : start + step] for start in range(0, len(files), step)]
        loaded = [
            one for part in context.processes.spread(lambda part: self._isolated(part, order), parts) for one in part
        ]
        if device:
            self._decoded |= {row: one.pixels for row, one in zip(rows.tolist(), loaded, strict=True)}
            plain = [(row, one) for row, one in zip(rows.tolist(), loaded, strict=True) if one.jpeg is not None]
            device.in_batches("decoding", len(plain), len(plain), lambda part: self._decode_on_gpu(plain[part]))
        return [one.columns for one in loaded]

    def _decode_on_gpu(self, plain: list[tuple[int, Loaded]]) -> None:
        rows = [row for row, _ in plain]
        decoded = self._context.models.device.decode_jpegs([one.jpeg for _, one in plain if one.jpeg is not None])
        if decoded is None:
            more = self._load(np.array(rows), pixels=True, pillow_only=True)
            for (_, one), columns in zip(plain, more, strict=True):
                one.columns = columns
            return
        self._decoded |= dict(zip(rows, decoded, strict=True))
        squares = self._pictures(rows).resized(THUMBNAIL_SIDE).permute(0, 2, 3, 1).contiguous()
        parts = np.array_split(self._context.models.device.download(squares), min(len(rows), _MOST_CALLS))
        prints = [columns for part in self._context.processes.map(fingerprints, parts) for columns in part]
        for (_, one), columns in zip(plain, prints, strict=True):
            one.columns |= columns

    def _isolated(self, files: list[tuple[File, str | None]], order: LoadRequest) -> list[Loaded]:
        """If the subprocess crashes or hangs, each file is tried alone to find the one at fault."""
        good = [(file, digest) for file, digest in files if not isinstance(file, BadRow)]
        try:
            loaded = iter(
                self._context.processes.call(load, [file for file, _ in good], [hex for _, hex in good], order)
            )
        except Died as death:
            if -death.exit_code not in {signal.SIGALRM, *_CRASHES}:
                raise
            if len(files) > 1:
                return [self._isolated([file], order)[0] for file in files]
            if -death.exit_code == signal.SIGALRM:
                seconds = order.limits.decode_seconds
                return [Loaded.failure(BadRow("decoder_hung", f"Decoding took more than {seconds:g} s."))]
            return [Loaded.failure(BadRow("decoder_crashed", "The file crashed the image decoder."))]
        return [Loaded.failure(file) if isinstance(file, BadRow) else next(loaded) for file, _ in files]
