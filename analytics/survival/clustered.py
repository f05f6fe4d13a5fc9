"""Variances of curves and of the log-rank test when patients repeat: the infinitesimal jackknife."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from analytics.modelling.resampling import patient_codes, sandwich
from analytics.modelling.thin_evidence import copies_per_patient
from analytics.survival.counts import ChiSquare, GroupedRisk, chi_square, ratio, risk_table
from analytics.survival.lifetimes import Lifetimes


def curve_variance(lives: Lifetimes, table: pd.DataFrame, jump: np.ndarray) -> np.ndarray:
    """The variance at each time of a `risk_table`, of a sum to which one event then adds `jump`."""
    variance = _jackknife_variance(lives, table, jump)
    if lives.patients is None:
        return variance
    copies = copies_per_patient(len(lives.time), len(np.unique(lives.patients)))
    if not copies:
        return variance
    return np.maximum(variance, copies * _jackknife_variance(replace(lives, patients=None), table, jump))


def _jackknife_variance(lives: Lifetimes, table: pd.DataFrame, jump: np.ndarray) -> np.ndarray:
    """The sum of squares of the patients' influences.

    A patient's influence is `settled - open * drift`, where only `drift` changes between their own entries
    and exits. So the sum of squares over patients needs just three running totals.
    """
    times = table.index.to_numpy()
    drift = np.cumsum(jump * ratio(table["events"].to_numpy(), table["at_risk"].to_numpy()))
    exits = np.searchsorted(times, lives.time)
    entries = np.zeros_like(exits) if lives.entry is None else np.searchsorted(times, lives.entry)
    missed = np.zeros(len(exits)) if lives.entry is None else drift[entries]

    at = np.concatenate([entries, exits])
    order = np.argsort(at, kind="stable")
    settles = np.concatenate([missed, lives.event * jump[exits] - drift[exits]]) * np.tile(lives.weight, 2)
    changes = np.column_stack([settles, np.concatenate([lives.weight, -lives.weight])])[order]
    patients = np.tile(patient_codes(lives.patients, len(exits)), 2)[order]
    after = pd.DataFrame(changes).groupby(patients).cumsum().to_numpy()
    before = after - changes

    def total(left: int, right: int) -> np.ndarray:
        growth = after[:, left] * after[:, right] - before[:, left] * before[:, right]
        return np.bincount(at[order], growth, len(times)).cumsum()

    return np.maximum(total(0, 0) - 2 * drift * total(0, 1) + drift**2 * total(1, 1), 0)


def copies_at_risk(lives: Lifetimes) -> np.ndarray | float:
    """At each time of a curve without events, how many of those at risk count as one patient (Kish).

    With no event, nothing shows how alike a patient's rows are, so they are taken to be copies.
    """
    if lives.event.any() or not lives.needs_robust_errors:
        return 1
    times = np.unique(lives.time if lives.entry is None else [lives.time, lives.entry])
    entry = np.full(len(lives.time), -np.inf) if lives.entry is None else lives.entry
    at = np.searchsorted(times, np.concatenate([entry, lives.time]), side="right")
    order = np.argsort(at, kind="stable")
    changes = np.concatenate([lives.weight, -lives.weight])[order]
    patients = np.tile(patient_codes(lives.patients, len(lives.time)), 2)[order]
    after = pd.Series(changes).groupby(patients).cumsum().to_numpy()
    squares, at_risk = (
        np.bincount(at[order], each).cumsum()[:-1] for each in (after**2 - (after - changes) ** 2, changes)
    )
    return np.where(at_risk > 1e-9, ratio(squares, at_risk), 1)


def robust_logrank(groups: Mapping[Any, Lifetimes], weightings: str | None, until: float) -> ChiSquare:
    """The log-rank test with the variance of patients' shares in it. A patient may be in several groups.

    A group with few events shows less variance than it has: with none, it would differ beyond doubt.
    The statistic is scaled down by as much as the rows' own variance falls short of that expected.
    """
    risk = GroupedRisk({name: lives.counts() for name, lives in groups.items()}, weightings, until)
    hazard = ratio(risk.events, risk.at_risk)
    shares, expected_covariance = [], np.zeros((len(groups), len(groups)))
    for own, lives in zip(np.eye(len(groups)), groups.values(), strict=True):
        contrast = (own - risk.shares) * risk.weight[:, None]
        expected = np.cumsum(contrast * hazard[:, None], axis=0)
        exits = np.searchsorted(risk.times, lives.time)
        residual = lives.event[:, None] * contrast[exits] - expected[exits]
        if lives.entry is not None:
            residual += expected[np.searchsorted(risk.times, lives.entry)]
        shares.append(residual * lives.weight[:, None])
        squared_weights = risk_table(replace(lives, weight=lives.weight**2).counts(), risk.times)["at_risk"]
        expected_covariance += (contrast.T * (squared_weights.to_numpy() * hazard * (1 - hazard))) @ contrast
    patients = [lives.patients for lives in groups.values() if lives.patients is not None]
    by_patient, by_row = (
        chi_square(risk.score[1:], sandwich(np.concatenate(shares), each)[1:, 1:])
        for each in (np.concatenate(patients) if patients else None, None)
    )
    by_theory = risk.test(expected_covariance)
    if by_row.statistic <= by_theory.statistic:
        return by_patient
    statistic = by_patient.statistic * by_theory.statistic / by_row.statistic
    return ChiSquare.of(statistic, by_patient.degrees_of_freedom)
