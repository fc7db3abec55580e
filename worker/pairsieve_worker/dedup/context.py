"""What the search for copies needs of the worker: its device, its subprocesses, and facts about the CLIP model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pairsieve.recipe.heads.head import Head
from pairsieve.recipe.heads.kinds import find_kind_head
from pairsieve.recipe.models import KnownClip
from pairsieve_worker.engine.context import MeasureContext

if TYPE_CHECKING:
    from pairsieve_worker.models.device import Device


@dataclass(frozen=True)
class DedupContext:
    device: Callable[[], "Device"]
    """Called only by methods that compute on tensors, so that the others never import torch."""
    map: Callable[[Callable[[Any], Any], list[Any]], Iterable[Any]] = map
    """Runs a module-level function on the worker's subprocesses, keeping the order."""
    checkpoint: Callable[[], None] = lambda: None
    """Called between batches; raises when the job is cancelled."""
    clip: KnownClip | None = None
    """What is known of the model that made the embeddings."""
    kinds: Head | None = None
    """That model's head for the kind of image, if it has one."""


def dedup_context(context: MeasureContext) -> DedupContext:
    clip = context.recipe.clip
    kinds = find_kind_head(clip.model, clip.pretrained)
    return DedupContext(lambda: context.models.device, context.processes.map, context.checkpoint, clip.known, kinds)
