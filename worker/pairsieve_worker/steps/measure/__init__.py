"""The measure step, which fills in the ledger of one chunk."""
