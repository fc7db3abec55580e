"""Reads captions: repair, word counts, lazy captions and language. Needs no torch."""
