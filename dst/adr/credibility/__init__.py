"""The credibility index of DEP-DST and the Bayesian network behind it. See docs/methods/paper-method.md."""

from dst.adr.credibility.export import bayesian_network
from dst.adr.credibility.scoring import recall_credibility, score_credibility

__all__ = ["bayesian_network", "recall_credibility", "score_credibility"]
