"""Reads files, on several cores if they are large, into the staging tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

import pyarrow as pa

from fhir_adapter.intake import Emit, FileReader, Recorder, Task
from omop_adapter.database import Database
from omop_adapter.files.sources import Source
from omop_adapter.progress import step
from omop_adapter.record_counts import LoadLedger
from omop_adapter.schema.results.fhir import FhirCoding, FhirPart
from omop_adapter.workers import available_workers, share_out

# Input of this size is worth starting workers for, and a file of this size is worth sharing among them.
PARALLEL_BYTES = 32 << 20
_GUESSED_COMPRESSED_BYTES = 4 << 20

MESSAGE_SOURCE = "notifications"


def stage(
    db: Database, files: list[Source], ledger: LoadLedger, source_name: str | None, validate: bool
) -> int:
    """Stage every resource that is mapped, set aside the others, and return the load's id."""
    load_id, first_id = _begin(db)
    is_large = sum(file.size or _GUESSED_COMPRESSED_BYTES for file in files) >= PARALLEL_BYTES
    workers = available_workers() if is_large else 1
    tasks = [
        Task(file, part_id, share, shares)
        for part_id, file in enumerate(files, first_id)
        for shares in [workers if (file.size or 0) >= PARALLEL_BYTES else 1]
        for share in range(shares)
    ]

    def read(worker: int, task_numbers: Iterator[int], emit: Emit) -> None:
        ids = count(first_id + len(files) + worker, workers)
        recorder = Recorder(emit, load_id, ids, source_name, validate)
        for number in task_numbers:
            FileReader(recorder).read(tasks[number])
            emit("task done", pa.table({}))
        recorder.batches.flush()

    with step("Reading FHIR", total=len(tasks)) as advance:
        share_out(read, len(tasks), min(workers, len(tasks)), partial(_store, db, ledger, load_id, advance))
    db.insert("results.fhir_part", "fhir/parts")
    db.analyze("results.fhir_record")
    return load_id


def stage_messages(db: Database, messages: Sequence[bytes], ledger: LoadLedger, source_name: str) -> int:
    """Like `stage`, for JSON documents in memory. Their records are numbered in the order given."""
    load_id, first_id = _begin(db)
    emit = partial(_store, db, ledger, load_id, lambda _: None)
    recorder = Recorder(emit, load_id, count(first_id + 1), source_name)
    FileReader(recorder).read_messages(MESSAGE_SOURCE, first_id, messages)
    recorder.batches.flush()
    db.insert("results.fhir_part", "fhir/parts")
    return load_id


def _begin(db: Database) -> tuple[int, int]:
    """The id of a new load, and the first id for its parts and records."""
    db.upload("work.fhir_coding", FhirCoding.arrow_schema().empty_table())
    db.upload("work.fhir_part", FhirPart.arrow_schema().empty_table())
    (last,) = db.fetch("fhir/last_ids").to_pylist()
    return last["load_id"] + 1, last["id"] + 1


def _store(
    db: Database,
    ledger: LoadLedger,
    load_id: int,
    advance: Callable[[float], None],
    kind: str,
    rows: pa.Table,
) -> None:
    match kind:
        case "records":
            for name, value in (("load_id", load_id), ("variant", 0), ("superseded", False)):
                rows = rows.append_column(name, pa.repeat(value, rows.num_rows))
            db.append("results.fhir_record", rows)
        case "parts":
            db.append("work.fhir_part", rows)
        case "codings":
            db.append("work.fhir_coding", rows)
        case "rejected":
            ledger.set_aside(rows)
        case "counts":
            for counted in rows.to_pylist():
                ledger.count(**counted)
        case "task done":
            advance(1)
