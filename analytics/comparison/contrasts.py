"""Summaries of each group and of the other rows, for many features at once.

Every test comes from sums by group: of the values for t, of their ranks for Wilcoxon, and of indicators for
categories. A missing value is left out, and a sparse matrix stays sparse.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array, issparse

from analytics.data import dense
from analytics.data.groups import indicator
from analytics.distribution import mid_ranks
from analytics.modelling.thin_evidence import copies_per_patient, rare_event_discount

_FEW_EVENTS = 10


class Design:
    """The group of each row, and its patient if patients have several rows."""

    def __init__(self, codes: np.ndarray, count: int, patients: np.ndarray | None) -> None:
        self.codes = codes.astype(np.int64)
        self.by_group = csr_array(indicator(codes, count))
        self.is_clustered = patients is not None
        if patients is not None:
            # A cell is the rows of one patient in one group.
            cell_of_row, cells = pd.factorize(patients.astype(np.int64) * count + codes)
            self.by_cell = csr_array(indicator(cell_of_row, len(cells)))
            self.cells_by_group = csr_array(indicator(cells % count, count))
            self.patient_of_cell = cells // count
            self.cells_by_patient = csr_array(indicator(self.patient_of_cell, patients.max() + 1))


@dataclass(frozen=True)
class Side:
    """The measured values on one side of a contrast. Each array is groups by features."""

    count: np.ndarray
    mean: np.ndarray
    deviance: np.ndarray
    nonzero: np.ndarray
    # How many equal the feature's least value, which is where rescaling puts a count's zeros.
    lowest: np.ndarray
    patients: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        return self.deviance / (self.count - 1)

    @property
    def events(self) -> np.ndarray:
        return np.minimum(self.nonzero, self.count - self.lowest)

    @property
    def is_thin(self) -> np.ndarray:
        return (self.deviance == 0) | (self.events < np.minimum(_FEW_EVENTS, self.count / 2))


@dataclass(frozen=True)
class Contrast:
    group: Side
    rest: Side
    # How many times repeated visits multiply the variance of the difference in means; at least 1.
    design_effect: np.ndarray

    @classmethod
    def clustered(cls, group: Side, rest: Side, variance: np.ndarray) -> Contrast:
        """From the variance of the difference in means, clustered by patient."""
        independent = group.deviance / group.count**2 + rest.deviance / rest.count**2
        effect = np.where(independent > 0, np.fmax(variance / independent, 1), 1)
        for side in group, rest:
            effect = np.fmax(effect, copies_per_patient(side.count, side.patients))
        return cls(group, rest, effect)

    @property
    def overall_design_effect(self) -> np.ndarray:
        """For each feature, that of a test of all groups at once: their mean, as Rao and Scott weigh it."""
        weights = np.where(self.group.count > 0, self.rest.count, 0)
        return np.fmax((self.design_effect * weights).sum(axis=0) / weights.sum(axis=0), 1).round(9)

    @property
    def difference(self) -> np.ndarray:
        return self.group.mean - self.rest.mean

    @property
    def standardized_difference(self) -> np.ndarray:
        return self.difference / np.sqrt((self.group.variance + self.rest.variance) / 2)


def discount_if_rare(events: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`rare_event_discount`, for the features in which most rows have no event."""
    share = events.sum(axis=0) / counts.sum(axis=0)
    return np.where(share < 0.5, rare_event_discount(events, counts * share), 1)


def contrast(values: Any, design: Design, observed: np.ndarray | None = None) -> Contrast:
    """Summarise each group and the rest. A sparse matrix has no NaN, and is measured where `observed`."""
    # Sparse products would each copy a matrix that is stored by columns.
    values = values if issparse(values) else np.ascontiguousarray(values)
    nonzero = dense(design.by_group @ (abs(values) > 0).astype(float))
    shift, lowest = np.zeros(values.shape[1]), np.zeros(nonzero.shape)
    if not issparse(values):
        lowest = _lowest_counts(values, design)
        is_missing = np.isnan(values)
        observed = (~is_missing).astype(float) if is_missing.any() else None
        # Measuring from a value of the column keeps the squares precise, and a constant column exactly zero.
        shift = np.nan_to_num(values[is_missing.argmin(axis=0), np.arange(values.shape[1])])
        values = values - shift
        values[is_missing] = 0
    observed = np.ones((values.shape[0], 1)) if observed is None else observed
    count = np.broadcast_to(design.by_group @ observed, nonzero.shape)
    totals = [
        count,
        dense(design.by_group @ values),
        dense(design.by_group @ (values * values)),
        nonzero,
        lowest,
    ]
    others = [each.sum(axis=0) - each for each in totals]
    patients = _patient_counts(observed, design) if design.is_clustered else (totals[0], others[0])
    group, rest = (
        Side(n, sums / n + shift, deviance_of(n, sums, squares), present, least, heads)
        for (n, sums, squares, present, least), heads in zip((totals, others), patients, strict=True)
    )
    if not design.is_clustered:
        return Contrast(group, rest, np.ones(count.shape))
    return Contrast.clustered(group, rest, _clustered_variance(values, observed, design, group, rest, shift))


def _lowest_counts(values: np.ndarray, design: Design) -> np.ndarray:
    """By group, how many values equal their column's least. Zeros are known already, and are not counted."""
    least, width = np.fmin.reduce(values, axis=0), values.shape[1]
    rows, columns = np.divmod(np.flatnonzero(values == np.where(least == 0, np.nan, least)), width)
    groups = design.by_group.shape[0]
    return np.bincount(design.codes[rows] * width + columns, minlength=groups * width).reshape(groups, width)


def level_contrast(codes: np.ndarray, count: int, design: Design) -> Contrast:
    """The contrast of an indicator for each level of one category. A negative code is no value."""
    return contrast(csr_array(indicator(codes, count).T), design, (codes >= 0)[:, None].astype(float))


def deviance_of(count: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    deviance = squares - sums**2 / count
    return np.where(deviance > 1e-12 * squares, deviance, 0)


def _patient_counts(observed: np.ndarray, design: Design) -> tuple[np.ndarray, np.ndarray]:
    in_cell = design.by_cell @ observed
    in_patient = design.cells_by_patient @ in_cell
    is_only_here = (in_cell > 0) & (in_cell == in_patient[design.patient_of_cell])
    inside, only_inside = (design.cells_by_group @ each.astype(float) for each in (in_cell > 0, is_only_here))
    return inside, (in_patient > 0).sum(axis=0) - only_inside


def _clustered_variance(
    values: Any, observed: np.ndarray, design: Design, group: Side, rest: Side, shift: np.ndarray
) -> np.ndarray:
    """The sandwich variance of each difference in means: the sum of squares of the patients' shares in it.

    A patient's share is a weighted sum of four totals: of values and of rows, in the group and overall.
    Expanding its square needs only sums of their products, so residuals are never formed.
    """
    in_cell = [design.by_cell @ values, design.by_cell @ observed]
    in_patient = [design.cells_by_patient @ each for each in in_cell]
    of_owner = [each[design.patient_of_cell] for each in in_patient]
    inside, outside = group.mean - shift, rest.mean - shift
    cell_weights = [1 / group.count + 1 / rest.count, -inside / group.count - outside / rest.count]
    patient_weights = [-1 / rest.count, outside / rest.count]
    variance = np.zeros(group.count.shape)
    for one, other in np.ndindex(2, 2):
        mixed = dense(design.cells_by_group @ (in_cell[one] * of_owner[other]))
        variance += 2 * cell_weights[one] * patient_weights[other] * mixed
        if one <= other:
            times = 1 if one == other else 2
            within = dense(design.cells_by_group @ (in_cell[one] * in_cell[other]))
            overall = (in_patient[one] * in_patient[other]).sum(axis=0)
            variance += times * cell_weights[one] * cell_weights[other] * within
            variance += times * patient_weights[one] * patient_weights[other] * overall
    return variance


def ranked(values: Any) -> Any:
    """Each column's mid-ranks, less that of zero so that a sparse matrix stays sparse."""
    if not issparse(values):
        ranks = np.array(values.T, order="C")
        for cells in ranks:
            cells[:] = _ranks_from_zero(cells, 0)
        return ranks.T
    ranks = csc_array(values, copy=True)
    ranks.eliminate_zeros()
    for cells in np.split(ranks.data, ranks.indptr[1:-1]):
        cells[:] = _ranks_from_zero(cells, ranks.shape[0] - len(cells))
    return ranks.tocsr()


def _ranks_from_zero(cells: np.ndarray, unstored_zeros: int) -> np.ndarray:
    rank_of_zero = np.count_nonzero(cells < 0) + (np.count_nonzero(cells == 0) + 1) / 2
    ranks = mid_ranks(cells) - rank_of_zero
    return ranks + np.sign(cells) * unstored_zeros / 2 if unstored_zeros else ranks
