"""The default method: hashes and embeddings propose, sketches rule out most pairs, thumbnails confirm the rest."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from pairsieve.storage.row_reader import RowReader
from pairsieve_worker.dedup import thresholds
from pairsieve_worker.dedup.confirm import confirm
from pairsieve_worker.dedup.context import DedupContext
from pairsieve_worker.dedup.hashes import having_close_hashes
from pairsieve_worker.dedup.neighbours import nearest, neighbours
from pairsieve_worker.dedup.outlines import outlines
from pairsieve_worker.dedup.pairs import distinct, member_of, rows_of
from pairsieve_worker.dedup.thumbnails.align import align, correlations
from pairsieve_worker.dedup.thumbnails.judge import Ruling, glance, judge
from pairsieve_worker.dedup.thumbnails.network import shipped
from pairsieve_worker.images.fingerprint import unpack

T = TypeVar("T")
_THUMBNAILS = pa.schema(
    {"thumbnail": pa.binary(), "unconverted_thumbnail": pa.binary(), "width": pa.float32(), "height": pa.float32()}
)
_PAIRS_PER_READ, _PAIRS_PER_DECODE, _THUMBNAILS_PER_CALL = 32_768, 512, 64


class PixelMatcher:
    def __init__(self, reader: RowReader, use_embeddings: bool, context: DedupContext) -> None:
        self._reader, self._use_embeddings, self._context = reader, use_embeddings, context

    def propose(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        by_outline = self.propose_by_outline(queries, targets)
        if not self._use_embeddings:
            return by_outline
        embeddings = partial(self._reader.matrix, name="embedding", dtype=np.float16)
        by_embedding = neighbours(embeddings, queries, targets, thresholds.MIN_EMBEDDING_COSINE, self._context)
        return distinct(by_embedding, by_outline)

    def propose_by_outline(self, queries: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if not self._use_embeddings:
            return neighbours(self._outlines, queries, targets, thresholds.MIN_OUTLINE_COSINE, self._context)
        # Hundreds of text cards can share one hash, so of the images with close hashes only the nearest are compared.
        held = self._reader.hashes(targets, "phash")[:, 0]
        # A few queries among the targets can afford to count as their own close hash, and so get more neighbours.
        many_among = len(queries) > thresholds.SMALL_SEARCH and member_of(queries, targets).all()
        if many_among or np.array_equal(queries, targets):
            holding = having_close_hashes(held, held, same_rows=True)[1]
            asking = holding[np.searchsorted(targets, queries)]
        else:
            asking, holding = having_close_hashes(self._reader.hashes(queries, "phash")[:, 0], held, same_rows=False)
        least = thresholds.MIN_OUTLINE_COSINE_WITH_CLOSE_HASH
        return neighbours(self._outlines, queries[asking], targets[holding], least, self._context)

    def propose_widely(self, queries: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
        """For a few queries: each with its `count` nearest outlines, however unlike, and as many embeddings."""
        by_outline = nearest(self._outlines, queries, targets, -1, self._context, count)[0]
        if not self._use_embeddings:
            return distinct(by_outline)
        embeddings = partial(self._reader.matrix, name="embedding", dtype=np.float16)
        least = thresholds.MIN_EMBEDDING_COSINE
        return distinct(by_outline, nearest(embeddings, queries, targets, least, self._context, count)[0])

    def correlations(self, pairs: np.ndarray) -> np.ndarray:
        """Of each pair's sketches, once one is laid over the other."""
        found = self._over_sketches(pairs, lambda sketches, _: correlations(sketches)) if len(pairs) else []
        return torch.cat(found).cpu().numpy() if found else np.empty(0)

    def compare(self, pairs: np.ndarray) -> np.ndarray:
        leads = np.full(len(pairs), np.nan)
        alike, poses = self._align(pairs)
        for start in range(0, len(alike), _PAIRS_PER_READ):
            part = slice(start, start + _PAIRS_PER_READ)
            leads[alike[part]] = self._compare_aligned(pairs[alike[part]], poses[part])
        return leads

    def _compare_aligned(self, pairs: np.ndarray, poses: Tensor) -> np.ndarray:
        ids, places = rows_of(pairs)
        table = self._reader.read(ids, _THUMBNAILS)

        def leads_from(thumbnails: pa.ChunkedArray, which: np.ndarray) -> np.ndarray:
            shown, rows = table.set_column(0, "thumbnail", thumbnails), torch.from_numpy(which).split(_PAIRS_PER_DECODE)
            parts = [(some, self._judge(shown, places[some.numpy()], poses[some])) for some in rows]
            leads = np.full(len(pairs), np.nan)
            if rulings := [ruling for _, (_, some) in parts for ruling in some]:
                judged = torch.cat([some[worth] for some, (worth, _) in parts]).numpy()
                ruling = _joined(rulings)
                leads[judged] = confirm(self._reader, pairs[judged], ruling, self._use_embeddings, self._context)
            return np.asarray(leads[which])

        leads = leads_from(table["thumbnail"], np.arange(len(pairs)))
        # A copy that has lost its colour profile would pass for a variant in other colours.
        unconverted = table["unconverted_thumbnail"]
        if len(again := np.flatnonzero(np.isnan(leads) & unconverted.is_valid().to_numpy()[places].any(1))):
            leads[again] = leads_from(pc.coalesce(unconverted, table["thumbnail"]), again)
        return leads

    def _align(self, pairs: np.ndarray) -> tuple[np.ndarray, Tensor]:
        def align_batch(sketches: Tensor, start: int) -> tuple[Tensor, Tensor]:
            alike, poses = align(sketches)
            return alike + start, poses

        alike, poses = zip(*self._over_sketches(pairs, align_batch), strict=True)
        return torch.cat(alike).cpu().numpy(), torch.cat(poses)

    def _over_sketches(self, pairs: np.ndarray, run: Callable[[Tensor, int], T]) -> list[T]:
        """`run` gets each batch's pairs of sketches, and the place of its first pair."""
        ids, places = rows_of(pairs)
        sketches, sides = self._on_device(self._sketches(ids)), self._on_device(places.T)
        return self._in_batches(
            "aligning sketches", len(pairs), 128, 8192, lambda part: run(sketches[sides[:, part]], part.start)
        )

    def _judge(self, table: pa.Table, pairs: np.ndarray, poses: Tensor) -> tuple[Tensor, list[Ruling]]:
        """The places of the pairs that were worth judging, and the rulings on those, batch by batch."""
        rows, places = rows_of(pairs)
        files = [table["thumbnail"][row].as_py() for row in rows]
        calls = [files[start : start + _THUMBNAILS_PER_CALL] for start in range(0, len(files), _THUMBNAILS_PER_CALL)]
        luma, chroma = (
            self._on_device(np.concatenate(some)) for some in zip(*self._context.map(unpack, calls), strict=True)
        )
        sizes = self._on_device(np.stack([table["width"].to_numpy()[rows], table["height"].to_numpy()[rows]], 1))
        sides = self._on_device(places.T)

        glances = self._in_batches(
            "glancing at thumbnails", len(pairs), 16, 1024, lambda part: glance(luma[sides[:, part]], poses[part])
        )
        is_worth, exact = map(torch.cat, zip(*glances, strict=True))
        worth = is_worth.nonzero()[:, 0]

        def judge_batch(part: slice) -> Ruling:
            some, pair = worth[part], sides[:, worth[part]]
            return judge(luma[pair], chroma[pair], sizes[pair], poses[some], exact[some], shipped(luma.device))

        return worth.cpu(), self._in_batches("comparing thumbnails", len(worth), 8, 1024, judge_batch)

    def _sketches(self, ids: np.ndarray) -> np.ndarray:
        return self._reader.matrix(ids, "sketch", np.uint8)

    def _outlines(self, ids: np.ndarray) -> np.ndarray:
        return outlines(self._sketches(ids))

    def _in_batches(self, name: str, count: int, on_cpu: int, on_gpu: int, run: Callable[[slice], T]) -> list[T]:
        """A CPU is fastest on batches that fit its cache, a GPU on few large ones."""
        device = self._context.device()

        def unless_cancelled(part: slice) -> T:
            self._context.checkpoint()
            return run(part)

        return device.in_turns(name, count, on_gpu if device.is_gpu else on_cpu, unless_cancelled)

    def _on_device(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self._context.device().torch)


def _joined(rulings: list[Ruling]) -> Ruling:
    return Ruling(*(torch.cat(parts).cpu() for parts in zip(*rulings, strict=True)))
