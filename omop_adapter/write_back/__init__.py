"""Highly probable reactions and the results of studies as rows in CDM form, and their removal."""

from omop_adapter.write_back.findings import write_back
from omop_adapter.write_back.orphans import retract_orphans
from omop_adapter.write_back.targets import Retraction, retract

__all__ = ["Retraction", "retract", "retract_orphans", "write_back"]
