"""The Bayesian network from drugs and diseases to reactions.

Arcs only run into reactions, so no cycle can form and each reaction's parents are sampled on their own.
"""

import math
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from dst.adr.credibility.sampler import ArcSample, PatternCounts, sample_parents
from dst.adr.signals.calibration import Z_95
from omop_adapter.database import Database, Name
from omop_adapter.schema.results.paper import AdrNetworkCell
from omop_adapter.workers import map_on_cores

DISEASE_DAYS = 30
RECORDS_PER_PAGE = 200_000
# Which drugs and diseases are tried as a reaction's parents. The chi-square is that of p = 0.1.
SCREEN = {"min_patients": 3, "min_chi_square": 2.706, "max_drugs": 12, "max_diseases": 8}

ARC_COLUMNS = {
    "p_value": pa.float64(),
    "explained": pa.float64(),
    "strength": pa.float64(),
    "r_hat": pa.float64(),
    "converged": pa.bool_(),
    "in_network": pa.bool_(),
}


def build_records(db: Database, risk_days: int) -> None:
    """Make work.day_record, with each record's reactions and the drugs and diseases then in force."""
    db.materialize("work.day_record", "credibility/records")
    db.materialize("work.record_reaction", "credibility/record_reactions")
    db.materialize(
        "work.record_parent", "credibility/record_parents", risk_days=risk_days, disease_days=DISEASE_DAYS
    )


def fit_network(db: Database, seed: int, records: str = "work.day_record") -> pa.Table:
    """Make work.arc from a table of records, and return the counts behind the network's CPTs."""
    db.materialize("work.association", "credibility/associations", records=Name(records), **SCREEN)
    associations = db.read("work.association")
    patterns = _count_patterns(db, records)

    arcs = associations.sort_by([("reaction_concept_id", "ascending"), ("slot", "ascending")]).to_pylist()
    for arc in arcs:
        arc["p_value"] = round(math.erfc(math.sqrt(arc["chi_square"] / 2)), 12)
        arc["explained"] = round(_explained_share(arc), 9)
    possible = (arc for arc in arcs if arc["slot"] is not None)
    by_reaction = [list(into) for _, into in groupby(possible, itemgetter("reaction_concept_id"))]
    counts = {into[0]["reaction_concept_id"]: _pattern_counts(into, patterns) for into in by_reaction}
    # A stream per reaction: adding or dropping one leaves the others' draws as they were.
    samples = map_on_cores(
        lambda reaction: sample_parents(counts[reaction], np.random.default_rng([seed, abs(reaction)])),
        list(counts),
    )
    fitted = zip(by_reaction, counts.values(), samples, strict=True)
    cells = [cell for each in fitted for cell in _enter_sample(*each)]

    db.upload("work.arc", pa.Table.from_pylist(arcs, pa.schema([*associations.schema, *ARC_COLUMNS.items()])))
    return pa.Table.from_pylist(cells, AdrNetworkCell.arrow_schema()).drop_columns("run_id")


def _count_patterns(db: Database, records: str) -> pa.Table:
    """Each record meets many reactions, so one machine takes the records a page at a time."""
    last = db.count("work.day_record")
    page = last + 1 if db.engine.is_distributed else RECORDS_PER_PAGE
    pages = [
        db.fetch("credibility/patterns", records=Name(records), first=first, last=first + page - 1)
        for first in range(0, last + 1, page)
    ]
    keys = ["reaction_concept_id", "pattern"]
    sums = pa.concat_tables(pages).group_by(keys).aggregate([("records", "sum"), ("cases", "sum")])
    sums = sums.rename_columns({"records_sum": "records", "cases_sum": "cases"})
    return sums.sort_by([(key, "ascending") for key in keys])


def _explained_share(arc: dict[str, Any]) -> float:
    """The share of the reaction, among records with the parent, that the chi-square test shows to be excess.

    It is 1 - 1/RR at Miettinen's test-based lower 95% limit of the risk ratio. A p-value would not do:
    in a large hospital it is 0 for the faintest association.
    """
    if arc["chi_square"] <= Z_95**2:
        return 0.0
    risk_with = arc["joint_records"] / arc["parent_records"]
    risk_without = (arc["reaction_records"] - arc["joint_records"]) / (arc["records"] - arc["parent_records"])
    return 1 - (risk_without / risk_with) ** (1 - Z_95 / math.sqrt(arc["chi_square"]))


def _enter_sample(
    arcs: list[dict[str, Any]], counts: PatternCounts, sample: ArcSample
) -> list[dict[str, int]]:
    """Add the sampler's findings to one reaction's arcs, and return the cells of its CPT."""
    reaction = arcs[0]["reaction_concept_id"]
    for arc, strength, r_hat in zip(arcs, sample.strength, sample.r_hat, strict=True):
        arc.update(strength=strength, r_hat=r_hat, converged=sample.converged, in_network=strength > 0.5)

    parents = sum(1 << arc["slot"] for arc in arcs if arc["in_network"])
    distinct, cell = np.unique(counts.patterns & parents, return_inverse=True)
    totals = zip(distinct, np.bincount(cell, counts.records), np.bincount(cell, counts.cases), strict=True)
    return [
        {"reaction_concept_id": reaction, "pattern": pattern, "records": int(records), "cases": int(cases)}
        for pattern, records, cases in totals
    ]


def _pattern_counts(arcs: list[dict[str, Any]], patterns: pa.Table) -> PatternCounts:
    totals = arcs[0]
    own = patterns.filter(patterns["reaction_concept_id"].to_numpy() == totals["reaction_concept_id"])
    records, cases = own["records"].to_numpy(), own["cases"].to_numpy()
    return PatternCounts(
        size=len(arcs),
        patterns=np.append(own["pattern"].to_numpy(), 0),
        records=np.append(records, totals["records"] - records.sum()).astype(float),
        cases=np.append(cases, totals["reaction_records"] - cases.sum()).astype(float),
    )
