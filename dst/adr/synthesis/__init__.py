"""What a site may share of its evidence, and what several sites' evidence says together."""
