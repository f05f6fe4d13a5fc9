"""Rolls concepts up into groups: ancestors, drug classes, phecodes or the terms of an ontology."""

from omop_adapter.store.roll_up.groups import stage_groups

__all__ = ["stage_groups"]
