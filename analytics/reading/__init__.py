"""Reads tables into AnnData."""

from analytics.reading.tables import read_table

__all__ = ["read_table"]
