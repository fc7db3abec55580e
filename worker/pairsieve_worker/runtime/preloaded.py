"""What the fork server imports for all subprocesses: every step and stage, and no torch."""

import pairsieve_worker.runtime.task_runner  # noqa: F401
