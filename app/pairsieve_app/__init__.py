"""The HTTP API, its pages, the command line and the embedded stack."""
