"""Walks the lines and entries of FHIR input, and stages or sets aside each one."""

from fhir_adapter.intake.batches import Emit, Part
from fhir_adapter.intake.files import FileReader, Task
from fhir_adapter.intake.records import NOT_MAPPED, Recorder

__all__ = ["NOT_MAPPED", "Emit", "FileReader", "Part", "Recorder", "Task"]
