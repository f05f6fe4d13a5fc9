"""The calculations behind causal effects. The functions for users are in `analytics.tl`."""
