"""Makes a FHIR server's copy of the findings equal the published ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pyarrow as pa

from fhir_adapter.client.addresses import is_reference
from fhir_adapter.client.answers import decode
from fhir_adapter.client.errors import FhirServerError
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.findings.conformance import NotConforming
from fhir_adapter.findings.copies import ServerCopy
from fhir_adapter.findings.identity import person_id_in
from fhir_adapter.findings.reading import Finding, read_findings
from fhir_adapter.mapping.traits import Traits
from fhir_adapter.reading.resources import Patient
from omop_adapter.clock import now
from omop_adapter.database import Database
from omop_adapter.schema.results.exchange import SentFinding

Opening = Callable[[], AbstractContextManager[Database]]

REFUSAL_STANDS_FOR = timedelta(hours=1)


@dataclass(frozen=True)
class Change:
    """A finding to write or, without `finding`, to withdraw."""

    finding_id: str
    person_id: int
    finding: Finding | None = None

    @property
    def digest(self) -> int | None:
        return self.finding.digest if self.finding else None


class Sender:
    """`reading` and `appending` each open a transaction. None is held while the server is awaited."""

    def __init__(self, client: FhirClient, source_name: str, reading: Opening, appending: Opening) -> None:
        self._client, self._reading, self._appending = client, reading, appending
        self._server, self._source_name = client.settings.base, source_name
        self._started_at = now()

    def changes(self, persons: Sequence[int] | None = None, withdraw_all: bool = False) -> list[Change]:
        """What the server lacks, withdrawals first. A refusal stands for an hour, or until a restart."""
        with self._reading() as db:
            scope = {"everyone": persons is None, "persons": persons or []}
            rows = db.fetch("exchange/sent_findings", server=self._server, **scope).to_pylist()
            findings = [] if withdraw_all else list(read_findings(db, persons))
        sent = {row["finding_id"]: row for row in rows}
        wanted = {key: Change(key, row["person_id"]) for key, row in sent.items()} | {
            each.finding_id: Change(each.finding_id, each.person_id, each)
            for each in findings
            if each.patient_id and each.person_id == person_id_in(self._source_name, each.patient_id)
        }
        due = (change for key, change in wanted.items() if not self._is_settled(change, sent.get(key)))
        return sorted(due, key=lambda change: (change.finding is not None, change.finding_id))

    def apply(self, changes: Sequence[Change]) -> Counter[str]:
        """Returns how many were sent, withdrawn and refused.

        The ledger is written first, so that whatever reaches the server can be withdrawn after a crash.
        """
        outcomes = Counter[str]()
        self._record(changes, [self._row(change, "sending") for change in changes])
        done, rows = [], []
        try:
            for change in changes:
                reason = self._try(change)
                done.append(change)
                outcomes["refused" if reason else "sent" if change.finding else "withdrawn"] += 1
                if reason or change.finding:
                    rows.append(self._row(change, "refused" if reason else "sent", reason))
        finally:
            self._record(done, rows)
        return outcomes

    def _is_settled(self, change: Change, row: dict[str, Any] | None) -> bool:
        if row is None or row["digest"] != change.digest:
            return False
        is_recent = row["changed_at"] > max(self._started_at, now() - REFUSAL_STANDS_FOR)
        return row["state"] == "sent" or (row["state"] == "refused" and is_recent)

    def _try(self, change: Change) -> str | None:
        """The reason if it fails, unless the failure would stop other findings too."""
        copy = ServerCopy(self._client, change.finding_id)
        try:
            if change.finding is None:
                copy.withdraw()
            elif not self._knows_patient(change.finding):
                return "The server has no such patient, or has another person under that id."
            else:
                copy.write(change.finding)
        except NotConforming as fault:
            return str(fault)
        except FhirServerError as refusal:
            if not refusal.is_lasting:
                raise
            return str(refusal)
        return None

    def _knows_patient(self, finding: Finding) -> bool:
        reference = f"Patient/{finding.patient_id}"
        if not (finding.traits and is_reference(reference) and (content := self._client.read(reference))):
            return False
        theirs = Traits.of(decode(content, Patient, "read a Patient"))
        return not theirs.contradicts(Traits.loads(finding.traits), is_other_version=False)

    def _row(self, change: Change, state: str, reason: str | None = None) -> dict[str, Any]:
        key = {"server": self._server, "finding_id": change.finding_id, "person_id": change.person_id}
        return key | {"digest": change.digest, "state": state, "reason": reason, "changed_at": now()}

    def _record(self, changes: Sequence[Change], rows: list[dict[str, Any]]) -> None:
        if not changes:
            return
        persons, findings = {each.person_id for each in changes}, [each.finding_id for each in changes]
        with self._appending() as db:
            db.execute(
                "exchange/forget_findings", server=self._server, persons=sorted(persons), findings=findings
            )
            db.append("results.sent_finding", pa.Table.from_pylist(rows, SentFinding.arrow_schema()))
