from datetime import UTC, datetime

from pairsieve.jobs.watching import Pace
from pairsieve.schema.job import Job, Progress


def job(done, step="measure", message=None):
    progress = Progress(step=step, done=done, total=1000)
    return Job(
        id="j",
        state="running",
        source="s",
        preset="p",
        created_at=datetime.now(UTC),
        progress=progress,
        message=message,
    )


def test_the_rate_leaves_out_loading_holds_between_bursts_and_starts_anew_with_each_step():
    pace = Pace()
    assert pace.figures(job(0), 0) == pace.figures(job(0, message="Loading"), 50) == "0 of 1,000"
    assert pace.figures(job(100), 60) == pace.figures(job(100), 69) == "100 of 1,000, 10.0 pairs/s, 0:01:30 left"
    assert pace.figures(job(0, "recaption"), 70) == "0 of 1,000"
