"""The figures of the report and the dashboard. Each takes result rows and returns inline SVG."""

from sequela.report.figures.models import (
    calibration,
    case_shap,
    confusion,
    controls,
    credibility,
    mean_shap,
    network,
)
from sequela.report.figures.reactions import baselines, causes, masses, meter, onset, rate_ratios, support
from sequela.report.figures.records import common_events, coverage, group_shares, strata, stratum_swatch

__all__ = [
    "baselines",
    "calibration",
    "case_shap",
    "causes",
    "common_events",
    "confusion",
    "controls",
    "coverage",
    "credibility",
    "group_shares",
    "masses",
    "mean_shap",
    "meter",
    "network",
    "onset",
    "rate_ratios",
    "strata",
    "stratum_swatch",
    "support",
]
