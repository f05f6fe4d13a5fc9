"""FHIR R4 into the OMOP CDM. `docs/reference/fhir.md` has the rules."""

from fhir_adapter.loading import load_fhir, remap
from fhir_adapter.reading.documents import is_fhir

__all__ = ["is_fhir", "load_fhir", "remap"]
