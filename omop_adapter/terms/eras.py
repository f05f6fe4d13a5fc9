"""Works out a product's ingredients from a site's DRUG_ERA table, which was built with a vocabulary."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from omop_adapter.database import Database
from omop_adapter.terms.concepts import upload_ids

# Enough people to tell a product from whatever was given with it, and few enough for any size of CDM.
_PERSONS_PER_DRUG = 30
# Sites drop a few exposures when they build eras, such as those that end before they start.
_LEAST_SHARE_INSIDE = 0.9
_LEAST_CERTAINTY = 0.9
# In fewer eras than this, a product fits the counts by chance.
_LEAST_ERAS = 4
# Keeps the solver quick for an ingredient such as saline, during which everything else is given.
_MOST_PRODUCTS = 40


@dataclass
class _Era:
    """An era, and the exposures inside it of each product that might hold its ingredient."""

    exposure_count: int
    exposures: dict[int, int] = field(default_factory=dict)
    openers: set[int] = field(default_factory=set)

    def total(self, drugs: set[int]) -> int:
        return sum(count for drug, count in self.exposures.items() if drug in drugs)


def ingredients_from_eras(db: Database, drug_ids: Iterable[int], known: set[int]) -> dict[int, set[int]]:
    """The ingredients that the eras show each product to have. Being given together is not enough.

    `known` are the products whose ingredients can be told in another way.
    """
    wanted = set(drug_ids)
    upload_ids(db, "work.asked_concept", wanted)
    rows = db.fetch("terms/era_contents", persons=_PERSONS_PER_DRUG, least_share=_LEAST_SHARE_INSIDE)
    eras: dict[int, dict[int, _Era]] = defaultdict(dict)
    for row in rows.to_pylist():
        era = eras[row["ingredient_id"]].setdefault(row["era_number"], _Era(row["exposure_count"] or 0))
        era.exposures[row["drug_concept_id"]] = row["exposures"]
        if row["opens_era"]:
            era.openers.add(row["drug_concept_id"])
    placed = known.union(*(_sole_openers(its_eras.values()) for its_eras in eras.values()))
    found = defaultdict(set)
    for ingredient_id, its_eras in eras.items():
        for drug_id in _products_in(list(its_eras.values()), placed) & wanted:
            found[drug_id].add(ingredient_id)
    return found


def _sole_openers(eras: Iterable[_Era]) -> set[int]:
    return {drug for era in eras if len(era.openers) == 1 for drug in era.openers}


def _products_in(eras: list[_Era], placed: set[int]) -> set[int]:
    """The products that hold the ingredient: some product opens each era, and the exposures must add up."""
    products = _sole_openers(eras)
    counted = [era for era in eras if era.exposure_count]
    rest = sorted({drug for era in counted for drug in era.exposures} - products)
    missing = np.array([era.exposure_count - era.total(products) for era in counted])
    if not rest or missing.max() <= 0:
        return products
    exposures = np.array([[era.exposures.get(drug, 0) for drug in rest] for era in counted])
    # A product whose exposures do not fit into what is missing cannot hold the ingredient.
    totals = exposures.sum(axis=0)
    fitting = np.minimum(exposures, missing.clip(0)[:, None]).sum(axis=0) >= _LEAST_SHARE_INSIDE * totals
    likeliest = [at for at in np.argsort(-totals, kind="stable") if fitting[at]][:_MOST_PRODUCTS]
    if not likeliest:
        return products
    exposures, rest = exposures[:, likeliest], [rest[at] for at in likeliest]
    # Combinations are rare, so a product that is known to hold something else is the last explanation tried.
    shares = _smallest_solution(exposures, missing, [0.5 if drug in placed else 0.01 for drug in rest])
    # A product with fewer exposures than its eras' counts are off by may only be filling the gaps.
    misfit = np.abs(exposures @ shares - missing) @ (exposures > 0)
    is_shown = (shares >= _LEAST_CERTAINTY) & (exposures.sum(axis=0) > misfit)
    is_shown &= (exposures > 0).sum(axis=0) >= _LEAST_ERAS
    return products | set(compress(rest, is_shown))


def _smallest_solution(exposures: np.ndarray, counts: np.ndarray, penalties: list[float]) -> np.ndarray:
    """Shares from 0 to 1 that best give the counts. Products that cannot be told apart split theirs."""
    from scipy.optimize import lsq_linear

    penalised = np.vstack([exposures, np.diag(penalties)])
    return lsq_linear(penalised, np.pad(counts, (0, len(penalties))), bounds=(0, 1), method="bvls").x.round(4)
