"""Makes dated reactions from lab values that newly cross a threshold."""

from __future__ import annotations

import re

import pyarrow as pa

from dst.adr.candidates.lab_thresholds import LabThreshold
from omop_adapter.database import Database
from omop_adapter.errors import InputError
from omop_adapter.terms.concepts import Concept, event_concepts, upload_rows
from omop_adapter.terms.findings import FindingIndex
from omop_adapter.terms.lab_kinds import LabKind
from omop_adapter.terms.lexicon import Entry
from omop_adapter.terms.names import name_key, stems
from omop_adapter.units import parse_unit, stage_units

# LOINC's property and method, as in "Platelets [#/volume] in Blood by Automated count".
_PROPERTY_OR_METHOD = re.compile(r"\[[^\[\]]*\]| by .*")
# As in "Creatine Kinase (CK)". Cerebrospinal fluid is a specimen, and stays.
_ABBREVIATION = re.compile(r"\((?!CSF)[A-Z]{2,5}\)")
_BLOOD = frozenset(stems("blood serum plasma"))
# Any other word, such as urine, ionized or A1c, makes it another test.
_SPARE_WORDS = _BLOOD | frozenset(
    stems("or whole venous arterial capillary total level count absolute measurement concentration lab")
)


def choose_lab_rules(
    db: Database, kinds: list[LabKind], thresholds: list[LabThreshold], reactions: dict[Entry, int | None]
) -> None:
    """Fill `work.lab_kind`, `work.unit`, `work.lab_unit` and `work.lab_rule`."""
    text, number = pa.string(), pa.float64()
    matched = _match_kinds(event_concepts(db, ["measurement"]), kinds)
    upload_rows(db, "work.lab_kind", {"concept_id": pa.int64(), "lab": text}, matched.items())
    stage_units(db)
    columns = {"lab": text, "dimension": text} | dict.fromkeys(
        ("size", "lowest", "highest", "upper_limit"), number
    )
    upload_rows(db, "work.lab_unit", columns, (row for kind in kinds for row in _unit_rows(kind)))
    columns = {"rule": pa.int32(), "reaction_concept_id": pa.int64(), "lab": text, "test": text}
    columns |= dict.fromkeys(("threshold", "normal", "within_hours"), number)
    upload_rows(db, "work.lab_rule", columns, _rule_rows(thresholds, reactions))


def find_lab_onsets(db: Database, baseline_days: int) -> None:
    """Fill `work.lab_value` and `work.lab_onset`."""
    db.materialize("work.lab_value", "candidates/lab_values")
    db.materialize("work.lab_onset", "candidates/lab_onsets", baseline_days=baseline_days)


def _match_kinds(concepts: list[Concept], kinds: list[LabKind]) -> dict[int, str]:
    by_id = {concept_id: kind.lab for kind in kinds for concept_id in kind.concept_ids}
    by_loinc = {code: kind.lab for kind in kinds for code in kind.loinc}
    by_name = {name_key(name, _SPARE_WORDS): kind.lab for kind in kinds for name in kind.names}
    by_name.pop("", None)
    matched = {}
    for concept in concepts:
        codes = [concept.concept_code or "", *(code for _, code in concept.source_codes)]
        guesses = [by_id.get(concept.concept_id), *map(by_loinc.get, codes), by_name.get(_name_key(concept))]
        if lab := next(filter(None, guesses), None):
            matched[concept.concept_id] = lab
    return matched


def _name_key(concept: Concept) -> str:
    name = _PROPERTY_OR_METHOD.sub("", concept.wording)
    # An unlisted LOINC code that is displayed as plain "Glucose" may well be a urine test.
    if concept.vocabulary_id == "LOINC" and _BLOOD.isdisjoint(stems(name)):
        return ""
    return name_key(_ABBREVIATION.sub(" ", name), _SPARE_WORDS)


def _unit_rows(kind: LabKind) -> list[tuple]:
    """For each dimension that the test is reported in, the size of the kind's own unit in its base unit."""
    units = [(parse_unit(text), size) for text, size in kind.units]
    sizes = {unit.dimension: float(unit.scale) * size for unit, size in reversed(units)}
    return [(kind.lab, *pair, kind.lowest, kind.highest, kind.upper_limit) for pair in sizes.items()]


def _rule_rows(thresholds: list[LabThreshold], reactions: dict[Entry, int | None]) -> list[tuple]:
    index = FindingIndex(list(reactions))
    rows = []
    for number, rule in enumerate(thresholds):
        entry = index.same_as(Concept(0, rule.reaction))
        if entry is None:
            raise InputError(f"{rule.place}: {rule.reaction} is on no list of reactions")
        if reactions[entry]:
            rows.append(
                (
                    number,
                    reactions[entry],
                    rule.lab,
                    rule.test,
                    rule.threshold,
                    rule.normal,
                    rule.within_hours,
                )
            )
    return rows
