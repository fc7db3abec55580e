"""From a file or a URL to pixels."""
