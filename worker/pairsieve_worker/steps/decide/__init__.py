"""From a measured ledger to verdicts: in one task, or for a large job in the many of `divided`."""
