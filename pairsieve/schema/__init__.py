"""The records that cross an interface: rows, requests, jobs, verdicts and reports."""
