"""Weighs the pairs of drugs that the fit found to do more harm together than apart."""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from dst.adr.arrays import Floats
from dst.adr.causes.findings import Findings
from dst.adr.causes.records import Records
from dst.adr.causes.tallies import Tallies
from dst.adr.causes.timeline import Kind
from dst.adr.signals.bayes_factors import allow_for_bias
from dst.adr.signals.calibration import Null
from dst.adr.signals.pairs import Estimate
from dst.adr.signals.selection import discoveries

# Beforehand, this many interactions are expected among all the pairs of drugs tried for a reaction.
EXPECTED_PER_REACTION, FEWEST_PAIRS = 0.1, 50
# What is lost in log likelihood by averaging over windows and sizes, where the fit took the best.
AVERAGING_COST = 3.0
# Many pairs of drugs are tried, so a few patients who share one are to be expected.
LEAST_PATIENTS = 8


def weigh_interactions(
    records: Records, findings: list[Findings], null: Null, false_discovery_rate: float
) -> pa.Table:
    """One row for each interaction in `findings`, in their order."""
    found = [(each.reaction_id, interaction) for each in findings for interaction in each.interactions]
    shapes = records.windows[Kind.INTERACTION].shapes
    cells = np.array(
        [shapes.weights[[term.shape for term in each.sizes]].any(axis=0) for _, each in found], bool
    )
    tallies = Tallies.joined([Tallies.empty(shapes.grid.size), *(each.tally for _, each in found)])
    estimate = Estimate.within(tallies, cells.reshape(-1, shapes.grid.size), np.ones(len(found)))
    margin: Floats = np.array([max(each.margin, 0.0) for _, each in found])
    log_prior = np.log(EXPECTED_PER_REACTION / max(len(records.windows[Kind.INTERACTION].keys), FEWEST_PAIRS))
    log_ratio = estimate.log_ratio - max(null.mean, 0.0)
    probability = expit(
        allow_for_bias(margin - AVERAGING_COST, log_ratio, estimate.standard_error, null.sd) + log_prior
    )
    probability *= np.array([each.patients_harmed for _, each in found]) >= LEAST_PATIENTS
    drugs = np.array([records.key(each.cause) for _, each in found], np.int64).reshape(-1, 2)
    ratio, lower, upper = null.interval(estimate.log_ratio, estimate.standard_error)
    return pa.table(
        {
            "drug_concept_id": drugs[:, 0],
            "other_drug_concept_id": drugs[:, 1],
            "reaction_concept_id": np.array([reaction_id for reaction_id, _ in found], np.int64),
            "cases": estimate.observed.astype(np.int64),
            "expected": estimate.expected,
            "rate_ratio": ratio,
            "rate_ratio_lower": lower,
            "rate_ratio_upper": upper,
            "probability": probability,
            "is_signal": discoveries(probability, np.ones(len(found), bool), false_discovery_rate),
        }
    )
