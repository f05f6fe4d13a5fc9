"""Limits a step to a cohort: one in a COHORT table, or an ATLAS definition."""

from omop_adapter.cohorts.selection import Cohort, select_cohort

__all__ = ["Cohort", "select_cohort"]
