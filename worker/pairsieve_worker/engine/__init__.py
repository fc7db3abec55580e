"""What stages are made of, and how rows go through them. Nothing here knows Redis."""
