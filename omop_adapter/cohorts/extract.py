"""A database in memory that holds a few patients at a time.

A step that is run on it does what it would do on the whole CDM, but cannot take longer in a larger hospital.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from omop_adapter.database import Database, Name
from omop_adapter.installation import install

NOTE_TABLES = ("results.mention", "results.note_read", "results.note_checksum")
_PATIENT_TABLES = (
    "cdm.person",
    "cdm.death",
    "cdm.observation_period",
    "cdm.visit_occurrence",
    "cdm.condition_occurrence",
    "cdm.drug_exposure",
    "cdm.procedure_occurrence",
    "cdm.device_exposure",
    "cdm.measurement",
    "cdm.observation",
    "cdm.note",
    "results.fact_detail",
    *NOTE_TABLES,
)


@contextmanager
def empty_extract() -> Iterator[Database]:
    """Every table, without rows. What is committed to it lasts for the block."""
    extract = Database(":memory:")
    with extract.connected(), extract.transaction():
        install(extract, create_cdm=True)
        extract.commit()
        yield extract


@contextmanager
def holding(extract: Database, db: Database, persons: Sequence[int]) -> Iterator[None]:
    """Copy these patients' records into the extract. They, and all that the block does there, then go."""
    try:
        copy_patients(db, extract, _PATIENT_TABLES, persons)
        yield
    finally:
        extract.undo()


def copy_patients(source: Database, target: Database, tables: Iterable[str], persons: Sequence[int]) -> None:
    _choose(source, persons)
    for table in tables:
        target.append(table, source.fetch("live/rows_of_persons", table=Name(table)))


def remove_patients(db: Database, tables: Iterable[str], persons: Sequence[int]) -> None:
    _choose(db, persons)
    for table in tables:
        db.execute("live/forget_persons", table=Name(table))


def _choose(db: Database, persons: Sequence[int]) -> None:
    """A table, since a list of thousands would be translated and parsed anew for each statement."""
    db.upload("work.chosen_person", pa.table({"person_id": pa.array(persons, pa.int64())}))
