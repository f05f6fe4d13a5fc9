"""The steps of a FHIR load."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence

import pyarrow as pa

from fhir_adapter import vocabulary
from fhir_adapter.projection import follow_links, project
from fhir_adapter.sources import separate_sources
from fhir_adapter.staging import MESSAGE_SOURCE, stage, stage_messages
from omop_adapter.database import Database
from omop_adapter.files.sources import Source
from omop_adapter.record_counts import LoadLedger

log = logging.getLogger(__name__)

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
        load_id = stage(db, files, ledger, source_name, validate)
        _apply(db, load_id, check_sources=source_name is None, is_stream=False)
        db.insert("results.rejected_record", "fhir/set_aside", load_id=load_id, run_id=ledger.run_id)
        _warn_of_unread_codes(db, load_id)
        db.execute("fhir/versions/purge", stream=MESSAGE_SOURCE)


def load_stream(
    db: Database, messages: Sequence[bytes], ledger: LoadLedger, source_name: str
) -> tuple[list[int], pa.Table]:
    """Load one system's messages, given in the order of arrival. The ledger gets those that cannot be read.

    Returns the persons who were rebuilt, and the records that were staged but are not in the CDM.
    """
    load_id = stage_messages(db, messages, ledger, source_name)
    _apply(db, load_id, check_sources=False, is_stream=True)
    unused = db.fetch("fhir/set_aside", load_id=load_id, run_id=ledger.run_id)
    db.execute("fhir/versions/purge", stream=MESSAGE_SOURCE)
    return db.fetch("fhir/rebuilt_persons")["person_id"].to_pylist(), unused


def remap(db: Database) -> None:
    """Map everything loaded from FHIR again, under the vocabulary that the CDM now holds."""
    if db.count("results.fhir_coding"):
        with db.memory_limited(MEMORY_MEGABYTES):
            vocabulary.map_all_codes(db)
            db.materialize("work.fhir_scope", "fhir/versions/all_patients")
            project(db)


def _warn_of_unread_codes(db: Database, load_id: int) -> None:
    (unread,) = db.fetch("fhir/unread_codes", load_id=load_id).to_pylist()
    if unread["genders"]:
        log.warning(
            "Patients whose gender could not be read: %d. See person.gender_source_value.", unread["genders"]
        )
    if unread["classes"]:
        log.warning(
            "Encounters whose class could not be read: %d. See visit_occurrence.visit_source_value.",
            unread["classes"],
        )


def _apply(db: Database, load_id: int, check_sources: bool, is_stream: bool) -> None:
    """Decide which source each staged record is of and which version stands, and rebuild their patients."""
    db.materialize("work.fhir_rival", "fhir/versions/rivals", load_id=load_id, moved=[])
    moved = separate_sources(db, load_id) if check_sources else []
    if moved:
        db.materialize("work.fhir_rival", "fhir/versions/rivals", load_id=load_id, moved=moved)
    db.materialize(
        "work.fhir_ranked", "fhir/versions/rank", load_id=load_id, is_stream=is_stream, has_moved=bool(moved)
    )
    db.execute("fhir/versions/supersede")
    vocabulary.map_new_codes(db)
    vocabulary.name_from_prescriptions(db, only_load_id=load_id if is_stream else None)
    db.materialize("work.fhir_touched", "fhir/versions/touched", load_id=load_id, moved=moved)
    follow_links(db, "work.fhir_touched_key", "fhir/versions/touched_keys", "fhir/versions/holders")
    db.materialize("work.fhir_scope", "fhir/versions/affected_patients")
    project(db)
