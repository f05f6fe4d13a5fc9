"""Finds findings and drugs in clinical notes, and what the text says about each."""
