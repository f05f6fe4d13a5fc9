"""Combines the forest with leaflets and experts by Dempster's rule, for pairs and for cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from dst import Frame, Mass, conflict, dempster
from dst.adr.credibility.sampler import ARC_PRIOR
from dst.adr.paper.folds import FOLDS
from dst.adr.settings import FOREST_RELIABILITY, LEAFLET_RELIABILITY
from omop_adapter.database import Database
from omop_adapter.errors import InputError

FRAME = Frame(["causes", "not"])
# Below 1, so that no two sources can be in total conflict.
MAX_RELIABILITY = 0.99
HALF_TRUST_CASES = 3


@dataclass(frozen=True)
class Reliabilities:
    """How far the forest and a leaflet are trusted. An expert's opinion carries its own reliability."""

    forest: float = FOREST_RELIABILITY
    leaflet: float = LEAFLET_RELIABILITY

    def __post_init__(self) -> None:
        if not (0 <= self.forest <= MAX_RELIABILITY and 0 <= self.leaflet <= MAX_RELIABILITY):
            raise InputError(f"Reliabilities must lie in 0..{MAX_RELIABILITY}, not {self}.")


def fuse(db: Database, reliabilities: Reliabilities) -> None:
    """From work.forest_case, make work.pair_evidence, work.pair_belief and work.rival_drug."""
    db.materialize("work.forest_mass", "paper/forest_masses", reliability=float(reliabilities.forest))
    db.materialize(
        "work.outside_evidence",
        "paper/outside_evidence",
        leaflet_reliability=float(reliabilities.leaflet),
        max_reliability=MAX_RELIABILITY,
    )
    _fuse_pairs(db)
    _fuse_cases(db)


def _fuse_pairs(db: Database) -> None:
    db.materialize("work.pair_evidence", "paper/pair_evidence", half_trust_cases=HALF_TRUST_CASES)
    pairs, sources = _sources(db.read("work.pair_evidence"), ["drug_concept_id", "reaction_concept_id"])
    combined = dempster(*sources)
    beliefs = pairs.assign(
        belief=combined.belief("causes"),
        plausibility=combined.plausibility("causes"),
        probability=combined.probability([ARC_PRIOR, 1 - ARC_PRIOR])[:, 0],
        conflict=conflict(*sources),
    )
    db.upload("work.pair_belief", pa.table(beliefs.round(9)))


def _fuse_cases(db: Database) -> None:
    for fold in range(FOLDS):
        cases, sources = _sources(
            db.fetch("paper/case_evidence", fold=fold), ["episode_id", "drug_concept_id"]
        )
        combined = dempster(*sources)
        masses = cases.assign(
            m_causes=combined.mass("causes"), m_not=combined.mass("not"), m_unknown=combined.mass(...)
        )
        (db.append if fold else db.upload)("work.case_mass", pa.table(masses))
    db.materialize("work.rival_drug", "paper/rival_drugs", prior_odds=ARC_PRIOR / (1 - ARC_PRIOR))


def _sources(evidence: pa.Table, keys: list[str]) -> tuple[pd.DataFrame, list[Mass]]:
    """The distinct keys, and batches of each key's first, second and further sources, padded by ignorance."""
    rows = evidence.to_pandas()
    groups = rows.groupby(keys)
    position, key = groups.cumcount().to_numpy(), groups.ngroup().to_numpy()
    masses = np.zeros((position.max(initial=0) + 1, groups.ngroups, 2))
    masses[position, key] = rows[["m_causes", "m_not"]]
    sources = [Mass(FRAME, {"causes": yes, "not": no, ...: 1 - yes - no}) for yes, no in masses.mT]
    return rows[keys].drop_duplicates().sort_values(keys, ignore_index=True), sources
