"""Tools: embeddings, clusters, rankings, trajectories, models, causal effects and bias."""

from analytics.namespaces import attach

# The names are listed in __init__.pyi, and each module is imported on first use.
__getattr__, __dir__, __all__ = attach(__name__, __file__)
