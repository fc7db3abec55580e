"""The stored index of a collection, through which a job reads only the images that are near its own."""
