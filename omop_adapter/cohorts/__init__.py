"""Limits a step to a cohort: one in a COHORT table, or an ATLAS definition."""

from omop_adapter.cohorts.selection import DEFAULT_TABLE, Cohort, select_cohort

__all__ = ["DEFAULT_TABLE", "Cohort", "select_cohort"]
