"""A worker's subprocesses and memory."""
