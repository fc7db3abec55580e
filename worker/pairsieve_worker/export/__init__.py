"""Writes a job's output: shards, embeddings and verdicts."""

from pairsieve_worker.export.names import sample_names
from pairsieve_worker.export.shards import write_shard
from pairsieve_worker.export.tables import write_csv, write_verdicts

__all__ = ["sample_names", "write_csv", "write_shard", "write_verdicts"]
