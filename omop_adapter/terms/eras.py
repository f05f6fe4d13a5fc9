"""Works out a product's ingredients from a site's DRUG_ERA table, which was built with a vocabulary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from omop_adapter.database import Database
from omop_adapter.terms.concepts import upload_ids

# Enough people to tell a product from whatever was given with it, and few enough for any size of CDM.
_PERSONS_PER_DRUG = 30
# Sites drop a few exposures when they build eras, such as those that end before they start.
_LEAST_SHARE_INSIDE = 0.9


@dataclass
class _Era:
    """An era, and the exposures inside it of each product that might hold its ingredient."""

    exposure_count: int | None
    exposures: dict[int, int] = field(default_factory=dict)
    openers: set[int] = field(default_factory=set)


def ingredients_from_eras(db: Database, drug_ids: Iterable[int]) -> dict[int, set[int]]:
    """The ingredients that the eras prove each product to have. Mere coincidence in time proves nothing."""
    wanted = set(drug_ids)
    upload_ids(db, "work.asked_concept", wanted)
    rows = db.fetch("terms/era_contents", persons=_PERSONS_PER_DRUG, least_share=_LEAST_SHARE_INSIDE)
    eras: dict[int, dict[int, _Era]] = defaultdict(dict)
    for row in rows.to_pylist():
        era = eras[row["ingredient_id"]].setdefault(row["era_number"], _Era(row["exposure_count"]))
        era.exposures[row["drug_concept_id"]] = row["exposures"]
        if row["opens_era"]:
            era.openers.add(row["drug_concept_id"])
    found = defaultdict(set)
    for ingredient_id, its_eras in eras.items():
        for drug_id in _proven_products(list(its_eras.values())) & wanted:
            found[drug_id].add(ingredient_id)
    return found


def _proven_products(eras: list[_Era]) -> set[int]:
    """Deduce until nothing more follows: some product opens each era, and its exposures must add up."""
    proven: set[int] = set()
    excluded: set[int] = set()
    while True:
        now_proven: set[int] = set()
        now_excluded: set[int] = set()
        for era in eras:
            undecided = era.exposures.keys() - proven - excluded
            if len(openers := era.openers - excluded) == 1:
                now_proven |= openers - proven
            if era.exposure_count:
                missing = era.exposure_count - sum(
                    era.exposures[drug] for drug in proven & era.exposures.keys()
                )
                spare = sum(era.exposures[drug] for drug in undecided) - missing
                if missing >= 0 and spare >= 0:
                    now_excluded |= {drug for drug in undecided if era.exposures[drug] > missing}
                    now_proven |= {drug for drug in undecided if era.exposures[drug] > spare}
        if not now_proven and not now_excluded:
            return proven
        # Where eras contradict each other, no ingredient is better than a wrong one.
        proven |= now_proven - now_excluded
        excluded |= now_excluded
