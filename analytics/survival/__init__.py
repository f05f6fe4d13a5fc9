"""The calculations behind survival analyses. The functions for users are in `analytics.tl`."""
