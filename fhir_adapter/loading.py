"""The steps of a FHIR load."""

from __future__ import annotations

from collections.abc import Iterable

from fhir_adapter import vocabulary
from fhir_adapter.projection import project
from fhir_adapter.sources import separate_sources
from fhir_adapter.staging import stage
from omop_adapter.database import Database
from omop_adapter.files.sources import Source
from omop_adapter.ledger import LoadLedger

# With the readers and Python itself, this leaves a load well under 2 GB.
MEMORY_MEGABYTES = 1100


def load_fhir(
    db: Database,
    sources: Iterable[Source],
    ledger: LoadLedger,
    source_name: str | None = None,
    validate: bool = False,
) -> None:
    """Load FHIR R4 files into the CDM, on top of earlier loads.

    `source_name` says that the files, and all others loaded under that name, come from one system.
    With `validate`, a resource that fhir.resources' R4B model refuses is set aside.
    """
    files = list(sources)
    if not files:
        return
    with db.memory_limited(MEMORY_MEGABYTES):
        load_id = stage(db, files, ledger, source_name or None, validate)
        moved_parts = _settle_versions(db, load_id, check_sources=not source_name)
        vocabulary.map_new_codes(db)
        vocabulary.name_from_prescriptions(db)
        db.materialize(
            "work.fhir_scope", "fhir/versions/affected_patients", load_id=load_id, moved=moved_parts
        )
        project(db)
        db.insert("results.rejected_record", "fhir/set_aside", load_id=load_id, run_id=ledger.run_id)
        db.execute("fhir/versions/purge")


def remap(db: Database) -> None:
    """Map everything loaded from FHIR again, under the vocabulary that the CDM now holds."""
    if db.count("results.fhir_coding"):
        with db.memory_limited(MEMORY_MEGABYTES):
            vocabulary.map_all_codes(db)
            db.materialize("work.fhir_scope", "fhir/versions/all_patients")
            project(db)


def _settle_versions(db: Database, load_id: int, check_sources: bool) -> list[int]:
    """Decide which source each record is of, and which version stands. Returns earlier parts that moved."""
    db.materialize("work.fhir_rival", "fhir/versions/rivals", load_id=load_id, moved=[])
    moved_parts = separate_sources(db, load_id) if check_sources else []
    if moved_parts:
        db.materialize("work.fhir_rival", "fhir/versions/rivals", load_id=load_id, moved=moved_parts)
    db.materialize("work.fhir_ranked", "fhir/versions/rank", load_id=load_id)
    db.execute("fhir/versions/supersede")
    return moved_parts
