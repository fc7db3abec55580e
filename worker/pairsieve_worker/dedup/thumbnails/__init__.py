"""Whether two thumbnails show one picture."""
