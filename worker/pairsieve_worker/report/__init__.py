"""What a job tells about itself: the figures, the checks, two small tables and the page."""
