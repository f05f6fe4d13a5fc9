"""Keeps, with each fit, the counts and judgements that a network study pools."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from dst.adr.arrays import Flags
from dst.adr.settings import AdrSettings
from dst.adr.signals.bayes_factors import confounding_sd
from dst.adr.signals.diagnostics import REMEDY, UNORDERED
from dst.adr.signals.inference import Inference
from dst.adr.signals.pairs import Pairs
from dst.adr.signals.priors import Knowledge
from dst.adr.synthesis import bands, disclosure
from dst.adr.synthesis.companions import LEAST_KEPT_OVERLAP
from dst.adr.synthesis.protocol import reaction_protocol
from dst.adr.synthesis.terms import DRUG, REACTION, shared_terms
from omop_adapter.database import Database
from omop_adapter.schema.results.network import NetworkTerm
from omop_adapter.terms.concepts import Concept


def store_evidence(
    db: Database, run_id: int, settings: AdrSettings, pairs: Pairs, knowledge: Knowledge, inference: Inference
) -> None:
    """Fill the network tables. The signals must have been staged."""
    protocol = {
        "run_id": run_id,
        "settings": reaction_protocol(settings),
        "false_discovery_rate": settings.false_discovery_rate,
        "persons": db.count("work.subject"),
    }
    db.append("results.all_network_protocol", pa.Table.from_pylist([protocol]))
    db.append("results.all_network_term", _term_rows(db, run_id))
    db.upload(
        "work.pair_judgement", _judgements(pairs, knowledge, inference, pairs.among(db.read("work.rival")))
    )
    db.insert("results.all_network_pair", "network/pair_rows", run_id=run_id)
    db.append("results.all_network_tally", _tally_rows(pairs, run_id))
    db.insert(
        "results.all_network_companion", "network/companion_rows", run_id=run_id, overlap=LEAST_KEPT_OVERLAP
    )


def _term_rows(db: Database, run_id: int) -> pa.Table:
    described = db.fetch("network/paired_concepts").to_pylist()
    rows = []
    for kind in (DRUG, REACTION):
        concepts = [
            Concept(row["concept_id"], row["name"], row["vocabulary_id"], row["concept_code"])
            for row in described
            if row["kind"] == kind
        ]
        rows += [
            term._asdict() | {"run_id": run_id, "concept_id": own_id, "standard_concept_id": term.concept_id}
            for own_id, term in shared_terms(kind, concepts).items()
        ]
    return pa.Table.from_pylist(rows, NetworkTerm.arrow_schema())


def _judgements(pairs: Pairs, knowledge: Knowledge, inference: Inference, inseparable: Flags) -> pa.Table:
    listed, unlisted, absent = disclosure.LEAFLETS
    failures = [inference.withheld == REMEDY, inference.withheld == UNORDERED]
    return pa.table(
        {
            **pairs.keys(),
            "leaflet": np.select([knowledge.listed, knowledge.unlisted], [listed, unlisted], absent),
            "negative_control": knowledge.control,
            "status": np.select(failures, [disclosure.REMEDY, disclosure.UNORDERED], disclosure.COUNTED),
            "first_day_log_odds": pairs.first_day_log_odds.round(3),
            "own_share": np.minimum(pairs.own_share, pairs.ceiling).round(3),
            "weight": np.minimum(inference.weight, 1).round(3),
            "confounding_sd": confounding_sd(pairs).round(3),
            "inseparable": inseparable,
        }
    )


def _tally_rows(pairs: Pairs, run_id: int) -> pa.Table:
    tallies, membership = pairs.tallies, bands.membership(pairs.shapes.grid)
    by_cell = tallies.observed, tallies.weighted(1), tallies.expected, tallies.expected_at_baseline
    observed, observed_baseline, expected, baseline = ((each @ membership).astype(float) for each in by_cell)
    other = bands.BANDS.index(bands.OTHER_TIME)
    for counts, at_baseline in ((observed, observed_baseline), (expected, baseline)):
        counts[:, other] = at_baseline[:, other] = np.maximum(
            tallies.episodes_of_patients - counts.sum(axis=1), 0
        )
    rows, band = np.nonzero((observed > 0) | (expected > 0))
    return pa.table(
        {
            "run_id": np.full(len(rows), run_id),
            **{name: ids[rows] for name, ids in pairs.keys().items()},
            "band": band,
            "episodes": observed[rows, band].round().astype(np.int64),
            "observed_at_baseline": observed_baseline[rows, band].round(4),
            "expected": expected[rows, band].round(4),
            "expected_at_baseline": baseline[rows, band].round(4),
        }
    )
