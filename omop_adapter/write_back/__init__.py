"""Probable reactions as NOTE, OBSERVATION and FACT_RELATIONSHIP rows, and their removal."""

from omop_adapter.write_back.findings import write_back
from omop_adapter.write_back.targets import Retraction, retract

__all__ = ["Retraction", "retract", "write_back"]
