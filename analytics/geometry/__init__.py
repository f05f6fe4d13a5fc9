"""The numerical work behind embeddings and graphs, on plain arrays."""
