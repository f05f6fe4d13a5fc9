"""Keeps a finished run up to date between fits: one patient's cases, new opinions, and alerts."""
