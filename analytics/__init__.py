"""Analyses of the feature store: `pp`, `tl` and `pl` on AnnData, and the steps that run in the database."""
