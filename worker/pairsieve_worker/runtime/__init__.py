"""A worker process: its threads on the queues, its leases, and the scorer of single pairs."""
