"""Describes cohorts: table one, and who is left after each step of a selection."""
