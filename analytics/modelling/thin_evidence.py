"""Corrections for where a few patients or a few events carry a result.

Robust errors are estimated from the spread in the data. A model fits a handful of patients all but exactly,
and a small group often has no event at all: neither shows any spread, so both would look certain.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from analytics.modelling.resampling import patient_codes, sums_by_patient

# Resampling fewer patients says nothing of their spread.
FEWEST_FOR_INTERVAL = 5
# Fewer patients cannot show how alike a patient's rows are, so theirs are taken to be copies.
FEW_PATIENTS = 10
# From this many patients or events on, a robust error holds as it is.
ENOUGH = 20
# From this many expected events on, the usual tests keep close to their 5% level.
LEAST_EXPECTED = 2


def pulls_of(design: np.ndarray) -> np.ndarray:
    """How far each row's outcome moves each coefficient of a linear model, but for the column's scale."""
    scaled = design / np.linalg.norm(design, axis=0).clip(1e-150)
    return scaled @ np.linalg.pinv(scaled.T @ scaled, hermitian=True)


def effective_patients(pulls: np.ndarray, patients: np.ndarray | None) -> np.ndarray:
    """How many patients each coefficient rests on (Carter and others 2017)."""
    squares = sums_by_patient(pulls**2, patients)
    return squares.sum(axis=0) ** 2 / np.square(squares).sum(axis=0).clip(1e-300)


def event_share(outcome: np.ndarray, patients: np.ndarray | None) -> float:
    """The share of patients who depart from a value that most rows have; infinite if most have none."""
    departs = outcome != np.quantile(outcome, 0.5, method="lower")
    if departs.mean() > 0.5:
        return np.inf
    codes = patient_codes(patients, len(outcome))
    return np.count_nonzero(np.bincount(codes[departs])) / np.count_nonzero(np.bincount(codes))


def student_factor(patients: Any) -> np.ndarray:
    """What a robust variance from so few patients is multiplied by, for a normal interval to cover."""
    stretch = special.stdtrit(patients - 1, 0.975) / special.ndtri(0.975)
    return np.where(patients < ENOUGH, stretch**2 * patients / (patients - 1), 1)


def copies_per_patient(rows: Any, patients: Any) -> np.ndarray:
    """How many rows count as one whatever they show: all of a patient's if patients are few, else none."""
    return np.where(patients < FEW_PATIENTS, rows / patients, 0)


def covariance_shortfall(
    robust: np.ndarray,
    plain: np.ndarray,
    pulls: np.ndarray,
    patients: np.ndarray | None,
    *,
    outcome: np.ndarray | None = None,
    is_penalised: bool = False,
) -> np.ndarray:
    """What to add to a `robust` covariance, so that no thin term is surer than by the model's `plain` one.

    A term is thin if it rests on few patients, or on few events of a linear model's `outcome`. With a
    penalty all are, since it gives a group without events an estimate.
    """
    heads = effective_patients(pulls, patients)
    is_few = heads < FEW_PATIENTS
    is_thin, likeness = is_few | is_penalised, 0.0
    if outcome is not None:
        is_thin |= heads * event_share(outcome, patients) < ENOUGH
        likeness = _likeness(outcome, patients)
    repeats = np.square(sums_by_patient(pulls, patients)).sum(axis=0) / np.square(pulls).sum(axis=0)
    least = is_thin * np.diag(plain) * (1 + np.where(is_few, 1, likeness) * np.fmax(repeats - 1, 0))
    widened = np.diag(robust) * (1 if patients is None else student_factor(heads.clip(FEW_PATIENTS)))
    # It has the plain correlations, or a thin reference group would count anew for each term in a joint test.
    scale = np.sqrt((np.maximum(least, widened) - np.diag(robust)) / np.diag(plain))
    return plain * np.outer(scale, scale)


def _likeness(outcome: np.ndarray, patients: np.ndarray | None) -> float:
    """The correlation between two rows of one patient."""
    if patients is None:
        return 0.0
    centred, sizes = outcome - outcome.mean(), np.bincount(patients)
    products = np.square(np.bincount(patients, centred)).sum() - centred @ centred
    return float(np.clip(products / max(sizes @ (sizes - 1), 1) / centred.var(), 0, 1))


def rare_event_discount(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """What a chi-squared statistic is multiplied by, given events by group along the first axis.

    One event where 0.05 were expected would give p = 0.00002, and happens one time in twenty. Where a group
    expects few, the statistic shrinks by as much as the likelihood ratio falls short of Pearson's sum.
    """
    is_rare = ((expected > 0) & (expected < LEAST_EXPECTED)).any(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        pearson = np.nansum(np.square(observed - expected) / expected, axis=0)
        likelihood = 2 * np.nansum(special.kl_div(observed, expected), axis=0)
        return np.where(is_rare & (pearson > 1e-9), np.fmin(likelihood / pearson, 1), 1)
