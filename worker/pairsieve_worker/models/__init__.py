"""The models that a worker owns, each loaded on first need and kept."""
