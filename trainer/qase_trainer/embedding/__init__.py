"""Training ComplEx embeddings."""
