"""Stages the rows of each pair and of its evidence, for SQL to name and store."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dst import Mass
from dst.adr.causes.findings import Findings
from dst.adr.causes.records import Records
from dst.adr.causes.timeline import Kind
from dst.adr.causes.windows import NEVER
from dst.adr.evidence import Opinions, Verdict, combine, mass_columns
from dst.adr.live.revision import stage_basis
from dst.adr.signals.cautions import reasons
from dst.adr.signals.inference import Inference
from dst.adr.signals.pairs import Pairs
from dst.adr.signals.priors import Knowledge
from dst.adr.signals.rate_ratios import RateRatios, rate_ratios
from dst.adr.signals.selection import choose_signals
from omop_adapter.database import Database

# The chance at which an effect is said to add, or to scale, and not to do both.
CLEAR_FORM = 0.8
# How many standard errors show that a drug is stopped for a reaction.
STOPPING_Z = 3


def read_knowledge(db: Database, pairs: Pairs) -> Knowledge:
    leaflet = db.read("work.leaflet")
    listed = pairs.among(leaflet)
    return Knowledge(
        listed=listed,
        unlisted=~listed & np.isin(pairs.drug_id, leaflet["drug_concept_id"].to_numpy()),
        control=pairs.among(db.read("work.control")),
        unordered=pairs.values_in(db.read("work.unordered_pair"), "episodes"),
        stopped=pairs.values_in(db.fetch("adr/signals/stopped_at_episodes", z=STOPPING_Z), "share"),
    )


def stage_signals(
    db: Database,
    records: Records,
    findings: list[Findings],
    pairs: Pairs,
    knowledge: Knowledge,
    inference: Inference,
    false_discovery_rate: float,
) -> Verdict:
    """Make work.pair, work.pair_evidence and work.rival."""
    rivals = _rival_rows(records, findings)
    contested = pairs.among(rivals)
    log_factor = inference.log_bayes_factor
    from_records, from_leaflet, unaided = inference.priors.sources(log_factor, knowledge, contested)
    stated = db.fetch("adr/signals/pair_opinions")
    opinions = Opinions.read(stated, pairs.rows_of(stated))
    verdict = combine(from_records, opinions, from_leaflet, unaided)
    stage_basis(db, pairs.keys(), from_records, from_leaflet, unaided, verdict)

    withheld = inference.withheld != ""
    is_signal = choose_signals(verdict.probability, log_factor, ~withheld & ~contested, false_discovery_rate)
    rows = {
        **pairs.keys(),
        **verdict._asdict(),
        **_estimate_columns(pairs, inference, rate_ratios(pairs, inference, contested)),
        "log_bayes_factor": log_factor,
        "listed": knowledge.listed,
        "is_signal": is_signal,
        "status": np.where(withheld, "withheld", "calibrated" if inference.calibrated else "uncalibrated"),
        "reason": reasons(db, pairs, inference, is_signal & knowledge.control),
        "tied_disease_concept_id": _tied_diseases(pairs, rivals),
    }
    db.upload("work.pair", pa.table(rows))
    db.upload("work.rival", rivals)

    everyone, has_leaflet = np.arange(len(pairs)), np.flatnonzero(knowledge.listed | knowledge.unlisted)
    sources = [
        _evidence_rows(pairs, everyone, from_records, ["records"] * len(pairs), "records"),
        _evidence_rows(
            pairs, has_leaflet, from_leaflet[has_leaflet], ["leaflet"] * len(has_leaflet), "leaflet"
        ),
        _evidence_rows(
            pairs, opinions.rows, opinions.masses, [f"expert: {each}" for each in opinions.authors], "records"
        ),
    ]
    db.upload("work.pair_evidence", pa.concat_tables(sources))
    return verdict


def _estimate_columns(pairs: Pairs, inference: Inference, ratios: RateRatios) -> dict[str, pa.Array]:
    estimate, window = inference.estimate, inference.window
    withheld = inference.withheld != ""
    adding = np.full(len(pairs), np.nan)
    adding[inference.detailed] = inference.effects.adding_share
    form = np.select([adding >= CLEAR_FORM, adding <= 1 - CLEAR_FORM], ["adds", "scales"], "both")
    return {
        "observed": pa.array(estimate.observed.round().astype(int)),
        "expected": pa.array(estimate.expected),
        **{name: pa.array(values, mask=withheld) for name, values in ratios._asdict().items()},
        "onset_start_day": pa.array(window.first_day),
        "onset_end_day": pa.array(window.last_day, mask=window.last_day >= NEVER),
        "days_after_stop": pa.array(window.days_after_stop),
        "form": pa.array(form, pa.string(), mask=withheld | np.isnan(adding)),
    }


def _rival_rows(records: Records, findings: list[Findings]) -> pa.Table:
    rows = [
        (int(records.drug_ids[drug]), each.reaction_id, rival.kind.value, records.key(rival)[0])
        for each in findings
        for drug, rivals in each.rivals.items()
        for rival in sorted(rivals)
    ]
    schema = pa.schema(
        {
            "drug_concept_id": pa.int64(),
            "reaction_concept_id": pa.int64(),
            "kind": pa.string(),
            "cause_id": pa.int64(),
        }
    )
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def _tied_diseases(pairs: Pairs, rivals: pa.Table) -> pa.Array:
    """By pair, the disease that holds the drug under its ceiling. Of several, the one with the lowest id."""
    diseases = rivals.filter(pc.field("kind") == Kind.DISEASE.value)
    none = np.iinfo(np.int64).max
    ids = np.full(len(pairs), none)
    np.minimum.at(ids, pairs.rows_of(diseases), diseases["cause_id"].to_numpy())
    return pa.array(ids, mask=(ids == none) | (pairs.ceiling >= 1))


def _evidence_rows(pairs: Pairs, rows: np.ndarray, mass: Mass, sources: list[str], group: str) -> pa.Table:
    keys = {name: values[rows] for name, values in pairs.keys().items()}
    labels = {
        "source": pa.array(sources, pa.string()),
        "dependence_group": pa.array([group] * len(rows), pa.string()),
    }
    return pa.table({**keys, **labels, **mass_columns(mass)})
