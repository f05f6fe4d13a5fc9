"""DEP-DST as published, without its leak, and the paper's experiments. See docs/methods/paper-method.md."""

from dst.adr.paper.ablation import Ablation, run_ablation
from dst.adr.paper.fusion import Reliabilities
from dst.adr.paper.heart import heart_experiment
from dst.adr.paper.method import score_paper

__all__ = ["Ablation", "Reliabilities", "heart_experiment", "run_ablation", "score_paper"]
