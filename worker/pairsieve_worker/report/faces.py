"""Says what became of a job's faces."""

import pyarrow.compute as pc

from pairsieve.jobs.verdict_batches import Batches
from pairsieve.recipe.faces import FacesOptions
from pairsieve.schema.report import FunnelStage


def faces_hidden(options: FacesOptions, funnel: list[FunnelStage], batches: Batches) -> tuple[bool, str]:
    (stage,) = (stage for stage in funnel if stage.stage == "faces")
    if unknown := stage.reasons.get("unknown_faces"):
        details = (
            batch["detail"].filter(pc.equal(batch["reason"], "unknown_faces"))
            for batch in batches(["reason", "detail"])
        )
        first = next(some[0] for some in details if len(some))
        return False, f"{unknown:,} of {stage.input:,} pairs were dropped because their faces are unknown. {first}"
    if options.action == "drop":
        done = f"{stage.dropped:,} of {stage.input:,} images were dropped for their faces."
    else:
        kept = blurred = 0
        for batch in batches(["faces", "kept"]):
            counts = batch["faces"].filter(batch["kept"]).to_numpy()
            kept, blurred = kept + len(counts), blurred + int((counts > 0).sum())
        done = f"Faces are blurred in {blurred:,} of {kept:,} kept images."
    return True, f"{done} Some faces get missed, and ledger/ holds the images unblurred."
