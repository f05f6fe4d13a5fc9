"""Connections, queries and transactions, the same on every engine."""

from omop_adapter.database.connection import Database
from omop_adapter.database.queries import Name, subquery

__all__ = ["Database", "Name", "subquery"]
