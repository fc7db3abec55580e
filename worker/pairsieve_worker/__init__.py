"""The RQ worker: job steps, stages and models."""
