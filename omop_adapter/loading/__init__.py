"""Load OMOP CDM files and Athena downloads, and check a CDM's keys and links."""

from omop_adapter.loading.integrity import check_integrity
from omop_adapter.loading.load import load_omop
from omop_adapter.loading.recognition import is_omop

__all__ = ["check_integrity", "is_omop", "load_omop"]
