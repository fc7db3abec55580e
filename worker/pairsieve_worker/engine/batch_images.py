"""The images of one batch of rows, loaded once and shared by all stages."""

import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from pairsieve.errors import BadRow
from pairsieve_worker.engine.context import MeasureContext
from pairsieve_worker.engine.sheet import Sheet
from pairsieve_worker.images.load import File, Loaded, LoadRequest, changed_file, load, table_of_loaded
from pairsieve_worker.processes.pool import Died

if TYPE_CHECKING:
    from pairsieve_worker.images.tensors import ImageTensors

_MOST_CALLS = 4  # for one batch; other threads keep further cores busy
_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL}


class BatchImages:
    """`files` has one for each row of the sheet. With `keep_pixels`, loading keeps the pixels for later stages."""

    def __init__(self, context: MeasureContext, sheet: Sheet, files: Sequence[File], keep_pixels: bool) -> None:
        self._context = context
        self._sheet = sheet
        self._files = files
        self._keep_pixels = keep_pixels
        self._on_host: dict[int, np.ndarray | None] = {}
        self._on_gpu: tuple[np.ndarray, ImageTensors] | None = None  # with their rows, which ascend
        self._latest: tuple[np.ndarray, ImageTensors] | None = None

    def load(self, rows: np.ndarray) -> pa.Table:
        """What loading finds out about each row."""
        return self._load(rows, self._keep_pixels)

    def files(self, rows: np.ndarray) -> list[File]:
        return [self._files[row] for row in rows.tolist()]

    def pictures(self, rows: np.ndarray) -> "ImageTensors":
        """Of rows that have loaded, now or in an earlier job."""
        if not (self._latest and np.array_equal(self._latest[0], rows)):
            self._latest = None
            if not (pictures := self._at_hand(rows)):
                self._load_again(rows if self._decodes_on_gpu else rows[~np.isin(rows, list(self._on_host))])
                pictures = self._at_hand(rows)
            assert pictures
            self._latest = rows, pictures
        return self._latest[1]

    @property
    def _decodes_on_gpu(self) -> bool:
        """A single pair would wait for a whole bulk batch at the decoder."""
        decoder = self._context.models.device.jpeg_decoder
        return bool(decoder and decoder.is_usable) and not self._context.models.urgent

    def _at_hand(self, rows: np.ndarray) -> "ImageTensors | None":
        from pairsieve_worker.images.tensors import ImageTensors

        if self._on_gpu and np.isin(rows, self._on_gpu[0]).all():
            held, pictures = self._on_gpu
            return pictures if len(rows) == len(held) else pictures.take(np.searchsorted(held, rows))
        arrays = [array for row in rows.tolist() if (array := self._on_host.get(row)) is not None]
        if len(arrays) < len(rows):
            return None
        return ImageTensors([self._context.models.device.upload(array).permute(2, 0, 1) for array in arrays])

    def _load_again(self, rows: np.ndarray) -> None:
        loaded = Sheet(self._load(rows, pixels=True))
        is_same = loaded.equals("load_status", "ok") & loaded.equals("sha256", self._sheet.column("sha256").take(rows))
        if not is_same.all():
            raise changed_file(self._sheet.value("key", rows[~is_same][0]))

    def _load(self, rows: np.ndarray, pixels: bool) -> pa.Table:
        context, options = self._context, self._context.recipe.load
        request, files = LoadRequest(context.limits, pixels, options.checksum), self.files(rows)
        column = self._sheet.extra(options.checksum_column) if options.checksum_column else None
        digests = [digest and str(digest) for digest in self._sheet.values(column or "", rows)]
        if pixels and self._decodes_on_gpu:
            from pairsieve_worker.engine.gpu_loading import load_for_gpu

            if found := load_for_gpu(context, files, digests, request):
                table, having, pictures = found
                self._on_gpu = rows[having], pictures
                return table
        step = -(-len(files) // min(context.processes.count, _MOST_CALLS))
        parts = [slice(start, start + step) for start in range(0, len(files), step)]
        results = context.processes.spread(lambda part: self._isolated(files[part], digests[part], request), parts)
        loaded = [one for part in results for one in part]
        if pixels:
            self._on_host |= {row: one.pixels for row, one in zip(rows.tolist(), loaded, strict=True)}
        return table_of_loaded(loaded)

    def _isolated(self, files: list[File], digests: list[str | None], request: LoadRequest) -> list[Loaded]:
        """If the subprocess crashes or hangs, each file is tried alone to find the one at fault."""
        try:
            return self._context.processes.call(load, files, digests, request)
        except Died as death:
            if -death.exit_code not in {signal.SIGALRM, *_CRASHES}:
                raise
            if len(files) > 1:
                return [self._isolated([file], [one], request)[0] for file, one in zip(files, digests, strict=True)]
            if -death.exit_code == signal.SIGALRM:
                seconds = request.limits.decode_seconds
                return [Loaded.failure(BadRow("decoder_hung", f"Decoding took more than {seconds:g} s."))]
            return [Loaded.failure(BadRow("decoder_crashed", "The file crashed the image decoder."))]
