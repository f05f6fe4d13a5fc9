"""Says before a long run whether a database will do, and how to fix it."""

from omop_adapter.readiness.checks import check_site
from omop_adapter.readiness.findings import Finding, Verdict

__all__ = ["Finding", "Verdict", "check_site"]
