"""Loads the resources and deletes that one FHIR server sends, and says what became of each."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
import pyarrow as pa

from fhir_adapter.intake import NOT_MAPPED
from fhir_adapter.loading import load_stream
from fhir_adapter.mapping.mapper import MAPPERS
from fhir_adapter.mapping.references import namespace
from omop_adapter.database import Database
from omop_adapter.record_counts import LoadLedger

log = logging.getLogger("sequela")

KEPT = "kept"
UNREADABLE = "cannot be read; see set_aside_message"
OTHER_TYPE = "other"


@dataclass
class Delivery:
    """What one batch of messages did."""

    persons: list[int] = field(default_factory=list)
    # Records by type and outcome: `KEPT`, or the reason why they are not in the CDM.
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By a message's index, why all or part of it could not be read. No later message will mend that.
    faults: dict[int, str] = field(default_factory=dict)

    def take_out(self, record_type: str, reason: str) -> None:
        self.outcomes[_tallied(record_type), KEPT] -= 1
        self.outcomes[_tallied(record_type), reason] += 1


def load_messages(db: Database, messages: Sequence[bytes], source_name: str) -> Delivery:
    """Each message is a resource or a Bundle. Of two without a version, the later one stands."""
    ledger = _DeliveryLedger(db)
    ledger.delivery.persons, unused = load_stream(db, messages, ledger, source_name)
    for record in unused.to_pylist():
        ledger.delivery.take_out(record["record_type"], record["reason"].partition(":")[0])
    return ledger.delivery


def deletion_message(reference: str, received_at: datetime) -> bytes:
    """A delete that names no version is dated by its arrival, so an older version stays deleted."""
    entry: dict[str, object] = {"request": {"method": "DELETE", "url": reference}}
    if "/_history/" not in reference:
        entry["response"] = {"lastModified": f"{received_at.isoformat(timespec='microseconds')}Z"}
    return msgspec.json.encode({"resourceType": "Bundle", "type": "history", "entry": [entry]})


def usual_source(db: Database) -> str:
    """The source name under which messages meet the patients who are loaded already."""
    sources = db.fetch("fhir/sources/in_use").to_pylist()
    if len(sources) > 1:
        log.warning(
            "Notifications join the largest of several FHIR sources. Set [live] source_name to choose."
        )
    if not sources:
        return ""
    name, patient_id, key = (
        sources[0]["source_name"] or "",
        sources[0]["patient_id"],
        sources[0]["patient_key"],
    )
    # A UUID has the key of the unnamed source, whichever base URL it came under.
    return "" if namespace("", None).key("Patient", patient_id) == key else name


def _tallied(record_type: str) -> str:
    """A sender's own words stay out of the tally, which they would otherwise grow without end."""
    is_known = record_type.removesuffix(" (contained)") in (*MAPPERS, "Deletion")
    return record_type if is_known else OTHER_TYPE


class _DeliveryLedger(LoadLedger):
    """Keeps its counts in memory, since a row for each message would grow without end."""

    def __init__(self, db: Database) -> None:
        super().__init__(db, run_id=0)
        self.delivery = Delivery()

    def count(self, source: str, record_type: str, read: int) -> None:
        self.delivery.outcomes[_tallied(record_type), KEPT] += read

    def set_aside(self, records: pa.Table) -> None:
        for record in records.to_pylist():
            record_type, reason = record["record_type"], record["reason"]
            self.delivery.take_out(record_type, reason if reason == NOT_MAPPED else UNREADABLE)
            if reason != NOT_MAPPED:
                number, _, entry = record["place"].removeprefix("message ").partition(", ")
                self.delivery.faults.setdefault(int(number) - 1, f"{entry or record_type} {reason}")
