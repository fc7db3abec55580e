"""The names of a job's keys. Running jobs keep them over an upgrade, so they must not change."""

ACTIVE = "pairsieve:active"  # the ids of the jobs that are queued or running


def job_key(job_id: str, part: str = "") -> str:
    """Without a `part`, the hash of the job's own fields."""
    return f"pairsieve:job:{job_id}" + (f":{part}" if part else "")


def lease_key(job_id: str, task: str) -> str:
    return job_key(job_id, f"lease:{task}")
