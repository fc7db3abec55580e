"""All that is kept in Redis: queues, leases, live state, and calls to score one pair."""
