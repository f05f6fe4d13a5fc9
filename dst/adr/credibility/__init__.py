"""The credibility index of DEP-DST and the Bayesian network behind it. See docs/paper-method.md."""

from dst.adr.credibility.export import bayesian_network
from dst.adr.credibility.scoring import score_credibility

__all__ = ["bayesian_network", "score_credibility"]
