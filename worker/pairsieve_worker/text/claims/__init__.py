"""What a new caption claims beyond what is plain to see, and how to cut a caption back. It loads no model."""
