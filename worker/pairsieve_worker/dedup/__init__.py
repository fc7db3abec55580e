"""Finding copies of an image: hashes and embeddings propose, pixels confirm, the best copy stays."""
