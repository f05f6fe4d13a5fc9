"""Compares groups of treated patients by sex, age, race and ethnicity."""

from __future__ import annotations

import math
from statistics import NormalDist

from omop_adapter import standard_concepts
from omop_adapter.database import Database, subquery
from omop_adapter.write_back.findings import LEAST_PROBABILITY
from sequela.report.formats import Row

MEASURES = {
    "probable": "had a highly probable drug reaction",
    "reaction": "had any reaction recorded, whatever its cause",
    "labs": "have a lab result",
    "notes": "have a note",
}
# A smaller group is shown, but never called different.
LEAST_PATIENTS = 20
_Z = NormalDist().inv_cdf(0.975)
_NOT_RECORDED = "Not recorded"
_AGE_BANDS = {1: "Under 18", 2: "18 to 44", 3: "45 to 64", 4: "65 to 79", 5: "80 and over"}
_TRAITS = ("Sex", "Age", "Race", "Ethnicity")


def disparities(db: Database, measure: str, drug: int | None) -> list[Row]:
    """Each group's share with the measure, and its ratio to that of the trait's largest recorded group."""
    hits = subquery(
        f"dashboard/disparities/{measure}",
        drug=drug,
        least_probability=LEAST_PROBABILITY,
        markers=standard_concepts.OUR_MARKERS,
    )
    counts = db.fetch("dashboard/disparities/groups", hits=hits, drug=drug).to_pylist()
    ids = sorted({row["code"] for row in counts if row["trait"] != "Age"} - {0})
    named = db.fetch("dashboard/concept_names", ids=ids).to_pylist()
    names = {row["concept_id"]: row["name"] for row in named} | standard_concepts.NAMES
    rows = []
    for trait in _TRAITS:
        groups = [row for row in counts if row["trait"] == trait]
        groups.sort(
            key=lambda row: (
                not row["code"],
                row["code"] if trait == "Age" else -row["patients"],
                row["code"],
            )
        )
        labels = {0: _NOT_RECORDED} | (_AGE_BANDS if trait == "Age" else names)
        for group in groups:
            reference = max(groups, key=lambda row: (row["code"] != 0, row["patients"]))
            label = labels.get(group["code"], f"Unnamed group {group['code']}")
            rows.append({"trait": trait, "group": label, **compare(group, reference)})
    return rows


def compare(group: Row, reference: Row) -> Row:
    """A group's share, and its ratio to the reference's with Katz's interval."""
    hits, patients = group["hits"], group["patients"]
    share_lower, share_upper = _wilson_interval(group)
    ratio = lower = upper = None
    if group is not reference and hits and reference["hits"]:
        ratio = hits / patients / (reference["hits"] / reference["patients"])
        error = math.sqrt(sum(1 / each["hits"] - 1 / each["patients"] for each in (group, reference)))
        lower, upper = ratio / math.exp(_Z * error), ratio * math.exp(_Z * error)
        differs = not lower <= 1 <= upper
    else:
        # With nobody on one side the ratio has no interval, so the shares' intervals must lie apart.
        reference_lower, reference_upper = _wilson_interval(reference)
        differs = share_upper < reference_lower or reference_upper < share_lower
    return {
        "patients": patients,
        "with_measure": hits,
        "share": hits / patients,
        "share_lower": share_lower,
        "share_upper": share_upper,
        "is_reference": group is reference,
        "ratio": ratio,
        "ratio_lower": lower,
        "ratio_upper": upper,
        "is_small": patients < LEAST_PATIENTS,
        "differs": differs and min(patients, reference["patients"]) >= LEAST_PATIENTS,
    }


def _wilson_interval(group: Row) -> tuple[float, float]:
    hits, patients = group["hits"], group["patients"]
    centre = (hits + _Z**2 / 2) / (patients + _Z**2)
    reach = _Z * math.sqrt(hits * (1 - hits / patients) + _Z**2 / 4) / (patients + _Z**2)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
