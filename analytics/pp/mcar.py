"""Tests of whether values are missing completely at random."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtr

from analytics.data import dense, numeric_matrix, patient_groups, require_among, text_labels, var_positions
from analytics.data.checks import listed
from analytics.data.columns import Names
from analytics.data.features import one_hot_groups
from analytics.data.patients import PatientKey
from analytics.data.row_order import canonical_order
from analytics.distribution import known_and_centred
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_ROUNDS = 500
# Of the statistic's standard deviation under the null hypothesis.
_TOLERANCE = 1e-4
_BATCH_CELLS = 2_000_000
_LEAST_VARIANCE = 1e-9


def mcar_test(
    adata: AnnData,
    method: str = "little",
    *,
    var_names: Names = None,
    layer: str | None = None,
    patient_key: PatientKey = None,
    random_state: int = 0,
) -> float | pd.DataFrame:
    """A small p-value shows that values are not missing completely at random. A large one proves nothing.

    "little" gives the p-value of Little's test (1988), with the mean and covariance estimated by EM.
    "ttest" gives a frame of Welch p-values: whether the column's feature differs where the row's is missing.
    By default every feature but text is used. Both tests need independent rows, so one row is drawn from each
    patient. Nothing is written.
    """
    require_among("method", method, ("little", "ttest"))
    if var_names is None:
        # The first indicator of an encoded feature follows from the others.
        redundant = [group[0] for group in one_hot_groups(adata).values() if method == "little"]
        var_names = adata.var_names.delete([*text_labels(adata), *redundant])
    names = adata.var_names[var_positions(adata, var_names)]
    values = numeric_matrix(adata, names, layer)
    if (patients := patient_groups(adata, patient_key)) is not None:
        shuffled = np.random.default_rng(random_state).permutation(canonical_order(adata).positions)
        values = values[shuffled[np.unique(patients[shuffled], return_index=True)[1]]]
    values = dense(values).astype(float)
    values[np.isinf(values)] = np.nan
    if method == "ttest":
        return pd.DataFrame(_welch_tests(values), names, names)
    varies = np.fmin.reduce(values, initial=np.inf) < np.fmax.reduce(values, initial=-np.inf)
    statistic, freedom = little_statistic(values[:, varies], names[varies])
    return float(chdtrc(freedom, statistic)) if freedom > 0 else 1.0


def little_statistic(values: np.ndarray, names: pd.Index) -> tuple[float, int]:
    """Little's d squared and its degrees of freedom."""
    values = values[~np.isnan(values).all(axis=1)]
    if not (is_missing := np.isnan(values)).any():
        return 0.0, 0
    packed = np.ascontiguousarray(np.packbits(is_missing, axis=1))
    _, first, pattern_of, sizes = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True, return_counts=True
    )
    freedom = int((~is_missing[first]).sum()) - len(names)
    values = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    batches = list(_batches(is_missing, pattern_of))
    by_pattern, starts = np.argsort(pattern_of, kind="stable"), np.cumsum(sizes) - sizes

    mean, statistic = np.zeros(len(names)), np.inf
    covariance = values.T @ values / len(values) + np.diag(is_missing.mean(axis=0))
    for _ in range(_MOST_ROUNDS):
        precision = _inverse(covariance, names)
        deviations, uncertainty = _expected(np.where(is_missing, 0, values - mean), precision, batches)
        # With its gaps at their expected values, a row is as far from the mean as its observed part is.
        totals = np.add.reduceat(deviations[by_pattern], starts)
        previous, statistic = statistic, float((totals @ precision * totals).sum(axis=1) @ (1 / sizes))
        if abs(statistic - previous) < _TOLERANCE * np.sqrt(2 * max(freedom, 1)):
            return statistic, freedom
        shift = deviations.mean(axis=0)
        mean += shift
        covariance = (deviations.T @ deviations + uncertainty) / len(values) - np.outer(shift, shift)
    raise InputError("Little's test did not settle: too few rows have the rarest features. Give var_names=.")


def _batches(is_missing: np.ndarray, pattern_of: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Rows with equally many gaps: the gaps of each pattern among them, and each row's pattern."""
    gap_counts = is_missing.sum(axis=1)
    for count in np.unique(gap_counts[gap_counts > 0]):
        alike = np.flatnonzero(gap_counts == count)
        alike = alike[np.argsort(pattern_of[alike], kind="stable")]
        for rows in np.array_split(alike, min(len(alike) * count**2 // _BATCH_CELLS + 1, len(alike))):
            _, first, patterns = np.unique(pattern_of[rows], return_index=True, return_inverse=True)
            yield rows[:, None], np.nonzero(is_missing[rows[first]])[1].reshape(-1, count), patterns


def _expected(
    deviations: np.ndarray, precision: np.ndarray, batches: list[tuple[np.ndarray, ...]]
) -> tuple[np.ndarray, np.ndarray]:
    """The E step: deviations with their gaps filled, and the total covariance of those gaps."""
    pulls, uncertainty = deviations @ precision, np.zeros(precision.size)
    for rows, gaps, patterns in batches:
        pairs = gaps[:, :, None] * len(precision) + gaps[:, None, :]
        spread = np.linalg.inv(precision.ravel()[pairs])[patterns]
        deviations[rows, gaps[patterns]] = -np.einsum("rij,rj->ri", spread, pulls[rows, gaps[patterns]])
        uncertainty += np.bincount(pairs[patterns].ravel(), spread.ravel(), precision.size)
    return deviations, uncertainty.reshape(precision.shape)


def _inverse(covariance: np.ndarray, names: pd.Index) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    if variances[0] < _LEAST_VARIANCE:
        dependent = names[np.abs(axes[:, 0]) > 0.1 * np.abs(axes[:, 0]).max()]
        raise InputError(f"{listed(dependent)} follow exactly from each other. Leave one out of var_names.")
    return axes / variances @ axes.T


def _welch_tests(values: np.ndarray) -> np.ndarray:
    is_known, centred = known_and_centred(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        sides = []
        for rows in 1 - is_known, is_known:
            count = rows.T @ is_known
            mean = rows.T @ centred / count
            squared_error = (rows.T @ np.square(centred) / count - mean**2).clip(0) / (count - 1)
            sides.append((mean, np.where(count > 1, squared_error, np.nan), count))
        (mean, error, count), (other_mean, other_error, other_count) = sides
        freedom = (error + other_error) ** 2 / (error**2 / (count - 1) + other_error**2 / (other_count - 1))
        return 2 * stdtr(freedom, -np.abs(mean - other_mean) / np.sqrt(error + other_error))
