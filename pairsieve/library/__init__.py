"""`pairsieve.curate` and `pairsieve.open`: jobs in the caller's own process."""
