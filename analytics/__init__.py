"""Analyses of the feature store."""

from analytics.quality import assess_quality, quality_metrics
from analytics.strata import find_strata

__all__ = ["assess_quality", "find_strata", "quality_metrics"]
