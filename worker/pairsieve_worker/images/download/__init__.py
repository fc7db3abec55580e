"""Downloading images, as far as their sites allow it."""
