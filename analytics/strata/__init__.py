"""Groups similar visits or persons, and says what sets each group apart."""

from analytics.strata.find import find_strata

__all__ = ["find_strata"]
