"""A finished job's files, made up without a worker: any size, every score, and the worst text."""

import hashlib
import os
from collections import Counter
from datetime import UTC, datetime
from uuid import uuid4

import numpy as np
import pyarrow as pa

from pairsieve.guards.access import Access
from pairsieve.guards.limits import Limits
from pairsieve.jobs.ledger import Ledger, Plan
from pairsieve.jobs.spec import JobSpec
from pairsieve.recipe import Recipe
from pairsieve.schema.job import Job
from pairsieve.schema.report import CaptionFigures, DedupFigures, FunnelStage, Report
from pairsieve.schema.verdict import VERDICT_SCHEMA
from pairsieve.storage.folder import Folder
from pairsieve_worker.export import write_verdicts
from tests.harness import picture

ID = "00000000000000aa"
KEY = "open-sesame"
HOSTILE = '</script><img src=/pwned onerror="pwned=1"><script>pwned=1</script>\'" {{ 7*7 }}'
CUTOFFS = {"aesthetic": 4.0, "clip": 0.04, "safety": 0.5}
CHANGES = {"safety": {"enabled": True, "model": "a/b"}, "recaption": {"mode": "all", "min_agreement": 0.2}}


def verdicts(count):
    """As a job with every stage on would leave them."""
    random, rows, original = np.random.default_rng(0), [], None
    for row in range(count):
        digest, luck = hashlib.sha256(str(row).encode()).hexdigest(), random.random()
        verdict = {"row": row, "key": f"k{row}", "kept": False, "rescued": False, "image": f"images/{row}.jpg"}
        verdict["caption"] = verdict["raw_caption"] = f"A caption of usual length for the picture {digest[:24]}"
        aesthetic, clip, safety = random.normal(5.5, 1), round(random.normal(0.1, 0.04), 3), random.random() ** 12
        agreement = random.normal(0.5, 0.15)
        loaded = {"width": 640, "height": 480, "sha256": digest, "phash": digest[:16]}
        for stage, reason, measured, fails in [
            ("language", "other_language", {}, luck < 0.03),
            ("metadata", "over_limit", {}, luck < 0.05),
            ("load", "not_found", {}, luck < 0.1),
            ("size", "too_small", loaded, luck < 0.13),
            ("aesthetic", "blurry" if luck < 0.17 else "noisy", {"aesthetic_score": aesthetic}, luck < 0.171),
            ("aesthetic", "low_score", {}, aesthetic < CUTOFFS["aesthetic"]),
            ("clip", "mismatch", {"clip_score": clip}, clip < CUTOFFS["clip"]),
            ("safety", "flagged", {"safety_score": safety}, safety > CUTOFFS["safety"]),
            ("dedup", "near_copy", {}, original and luck > 0.9),
            ("recaption", "disagrees", {"agreement": agreement, "synthetic_caption": f"New {digest}"}, agreement < 0.2),
        ]:
            verdict |= measured
            if fails:
                verdict |= {"stage": stage, "reason": reason, "detail": f"The value {luck:.4g} is past the limit."}
                verdict["duplicate_of"] = original if stage == "dedup" else None
                break
        else:
            verdict |= {"kept": True, "text": verdict["caption"]}
            original = verdict["key"] if not original or luck < 0.2 else original
        rows.append(verdict)
    return rows


def write_job(folder, rows, thumbnails=None, changes=CHANGES, chunk=250, extras=None, job_id=ID, **figures):
    """`thumbnails` are one for each row, or one chunk's, which every chunk then shares."""
    ledger, recipe, now = Ledger(Folder.at(folder)), Recipe.model_validate(changes), datetime.now(UTC)
    named = {"id": job_id, "created_at": now, "source": "/srv/secret place/manifest.jsonl"}
    ledger.write_spec(
        JobSpec(**named, changes=changes, recipe=recipe, lineage=job_id, access=Access(), limits=Limits())
    )
    starts = range(0, len(rows), chunk)
    ledger.write_plan(Plan(chunks=[min(chunk, len(rows) - start) for start in starts]))
    for number, start in enumerate(starts):
        if thumbnails and start >= len(thumbnails):
            part = ledger.files.locate(ledger.measured(0))
            os.link(part, ledger.files.locate(ledger.measured(number)))
            continue
        columns = {"thumbnail": thumbnails[start : start + chunk]} if thumbnails else {"words": [5] * chunk}
        options = {"row_group_size": 256, "compression": "none", "use_dictionary": False}
        ledger.files.write_table(ledger.measured(number), pa.table(columns), **options)
    table = pa.Table.from_pylist(rows, VERDICT_SCHEMA).set_column(0, "row", pa.array(range(len(rows)), pa.int64()))
    for name, values in (extras or {}).items():
        table = table.append_column(name, pa.array(values))
    write_verdicts(ledger.out, [table], recipe.export)
    report = _report(rows, recipe, named["source"]).model_copy(update={"job": job_id, **figures})
    ledger.out.write_json("report.json", report.model_dump(mode="json"))
    ledger.write_end(Job(**named, state="succeeded", preset="default", input=report.input, kept=report.kept))
    return ledger, report


def served_job(site, rows):
    """A job of its own on a service with a disk. The pictures are plain patterns."""
    job_id = uuid4().hex[:16]
    folder = site.data.parent / job_id
    write_job(folder, rows, [picture(row, (160, 160)) for row in range(len(rows))], job_id=job_id)
    folder.rename(site.data / "jobs" / job_id)  # whole, or the service might take it for a job to run
    return site.client.job(job_id)


def _report(rows, recipe, source):
    counts, funnel, left = Counter((row.get("stage"), row.get("reason")) for row in rows), [], len(rows)
    for stage in recipe.stages:
        reasons = {reason: count for (at, reason), count in counts.most_common() if at == stage}
        gone = sum(reasons.values())
        funnel.append(
            FunnelStage(stage=stage, input=left, dropped=gone, output=left - gone, retention_pct=0, reasons=reasons)
        )
        left -= gone
    words = dict.fromkeys(["mean_words", "median_words", "min_words", "max_words"], 9 if left else None)
    return Report(
        **dict.fromkeys(["collection", "composition", "revision"]),
        **dict.fromkeys(["retention_pct", "quality_score", "shards"], 0),
        **{name: [] for name in ("checks", "models", "devices")},
        job=ID,
        source=source,
        input=len(rows),
        kept=left,
        funnel=funnel,
        cutoffs=CUTOFFS,
        captions=CaptionFigures(**words, rescued=0, rewritten=0, mean_agreement=None),
        dedup=DedupFigures(exact=0, near=counts["dedup", "near_copy"], in_collections=0, comparisons=0),
        unscored={},
        recipe=recipe.model_dump(mode="json"),
    )
