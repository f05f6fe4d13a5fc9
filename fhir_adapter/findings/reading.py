"""The published highly probable reactions, each with the FHIR resources that it rests on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import date

from sqlglot import exp

from fhir_adapter.findings.identity import finding_id
from omop_adapter.database import Database, subquery
from omop_adapter.ids import stable_id
from omop_adapter.runs import published_run
from omop_adapter.write_back.findings import LEAST_PROBABILITY

PERSONS_AT_ONCE = 2000


@dataclass(frozen=True)
class Finding:
    """`exposure` and `evidence` are references, and None for rows that did not come from FHIR."""

    finding_id: str
    person_id: int
    patient_id: str | None
    source_name: str | None
    variant: int
    traits: str | None
    drug_name: str
    rxnorm_code: str | None
    exposure: str | None
    reaction_name: str
    snomed_code: str | None
    evidence: str | None
    event_date: date
    precision: str
    belief: float
    probability: float
    plausibility: float
    explanation: str

    @property
    def digest(self) -> int:
        return stable_id(repr(astuple(self)))


def probable_cases(persons: Sequence[int] | None) -> exp.Subquery:
    """Rows of `adr_case`, by the rule that chooses what is written back to the CDM."""
    scope = {"everyone": persons is None, "persons": persons or []}
    return subquery("exchange/probable_cases", least_probability=LEAST_PROBABILITY, **scope)


def read_findings(db: Database, persons: Sequence[int] | None = None) -> Iterator[Finding]:
    affected = db.fetch("exchange/persons_among", cases=probable_cases(persons))["person_id"].to_pylist()
    for start in range(0, len(affected), PERSONS_AT_ONCE):
        yield from _findings_of(db, affected[start : start + PERSONS_AT_ONCE])


def _findings_of(db: Database, persons: list[int]) -> Iterator[Finding]:
    explanations = subquery("explanation/sentences", run_id=published_run(db, "adr"))
    rows = db.fetch(
        "exchange/findings", cases=probable_cases(persons), explanations=explanations, persons=persons
    ).to_pylist()
    row_ids = {row[key] for row in rows for key in ("person_id", "exposure_row", "evidence_row")} - {None}
    staged = db.fetch("exchange/resources_of_rows", persons=persons, rows=sorted(row_ids)).to_pylist()
    references = {(each["person_id"], each["row_id"]): each["reference"] for each in staged}
    traits = {each["row_id"]: each["traits"] for each in staged}
    for row in rows:
        person_id = row["person_id"]
        yield Finding(
            finding_id=finding_id(row.pop("episode_id"), row.pop("drug_concept_id")),
            exposure=references.get((person_id, row.pop("exposure_row"))),
            evidence=references.get((person_id, row.pop("evidence_row"))),
            traits=traits.get(person_id),
            **row,
        )
