"""Which drug caused which reaction: the evidence engine."""
