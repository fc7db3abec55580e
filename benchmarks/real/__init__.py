"""How right the verdicts are on pairs as their publishers made them. Run it with `python -m benchmarks.real`."""
