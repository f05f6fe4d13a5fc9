"""Finds the rows that are most like an incomplete one, to lend it their values."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from analytics.data import dense
from analytics.data.columnwise import row_blocks
from analytics.data.storing import storable

_SAMPLE_ROWS = 10_000
_MOST_PREDICTORS = 300
_COMPONENTS = 24
# In standard deviations. Beyond this a wild value or a rare flag would decide who is near.
_FURTHEST = 3
_REFILLS = 2
# A donor need only be near, not the very nearest.
_RECALL = 0.8
# Up to 4,096 rows, every pair is measured, to three digits.
_PLACE_BITS, _QUERIES_AT_ONCE = 12, 64


@storable
class Space:
    """Rows as points: the leading components of their standardised features, learnt from a sample."""

    def __init__(self, reference: Any, usable: np.ndarray) -> None:
        chosen = np.random.default_rng(0).permutation(reference.shape[0])[:_SAMPLE_ROWS]
        sample = reference[np.sort(chosen)][:, usable]
        if issparse(sample):
            # Only the fullest columns of a wide matrix can be among the most telling.
            fullest = np.argsort(-(abs(sample) > 0).sum(axis=0).view(np.ndarray).ravel(), kind="stable")
            fullest = np.sort(fullest[: 2 * _MOST_PREDICTORS])
            sample, usable = sample[:, fullest].toarray(), usable[fullest]
        masked = np.ma.masked_invalid(sample.astype(float))
        self._centres, self._spreads = masked.mean(axis=0).filled(0), masked.std(axis=0).filled(0)
        self._spreads[self._spreads <= 1e-12 * np.abs(self._centres)] = np.inf

        standard = np.nan_to_num(self._standardised(sample))
        telling = np.sort(np.argsort(-standard.var(axis=0), kind="stable")[:_MOST_PREDICTORS])
        self._centres, self._spreads = self._centres[telling], self._spreads[telling]
        self.predictors, standard = usable[telling], standard[:, telling]
        variances, axes = np.linalg.eigh(standard.T.astype(float) @ standard / len(standard))
        noise = max(np.median(variances) if len(variances) > _COMPONENTS else variances.min(initial=1), 1e-6)
        self._axes = axes[:, -_COMPONENTS:].astype(np.float32)
        self._signal = (1 - noise / np.maximum(variances[-_COMPONENTS:], noise)).astype(np.float32)

    def _standardised(self, block: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return ((block - self._centres) / self._spreads).astype(np.float32).clip(-_FURTHEST, _FURTHEST)

    def points(self, values: Any) -> np.ndarray:
        points = np.zeros((values.shape[0], max(self._axes.shape[1], 1)), np.float32)
        values, columns = (
            (values[:, self.predictors], slice(None)) if issparse(values) else (values, self.predictors)
        )
        for rows in row_blocks(values) if len(self.predictors) else ():
            block = self._standardised(dense(values[rows])[:, columns])
            is_missing = np.isnan(block)
            block[is_missing] = 0
            scores = first = block @ self._axes
            # Left at the mean, gaps would draw together the rows that lack the same things.
            for _ in range(_REFILLS):
                scores = first + ((scores * self._signal) @ self._axes.T * is_missing) @ self._axes
            points[rows] = scores
        return points


class Donors:
    """For any feature, the nearest reference rows that have a value for it."""

    def __init__(self, reference: np.ndarray, queries: np.ndarray, count: int) -> None:
        self._reference, self._queries, self._count = reference, queries, count

    @cached_property
    def _candidates(self) -> np.ndarray:
        """One search serves most cells."""
        return _nearest(self._reference, self._queries, 4 * self._count + 12)

    def of(self, rows: np.ndarray, has_value: np.ndarray) -> np.ndarray:
        """A row of donors, nearest first, for each of these query rows."""
        count = min(self._count, int(has_value.sum()))
        donors, waiting = np.empty((len(rows), count), np.int32), np.arange(len(rows))
        for width in (2 * count, None):
            offered = self._candidates[rows[waiting], :width]
            is_donor = has_value[offered]
            places = is_donor.cumsum(axis=1, dtype=np.int32)
            is_served = places[:, -1] >= count
            is_taken = is_donor & (places <= count) & is_served[:, None]
            donors[waiting[is_served]] = offered[is_taken].reshape(-1, count)
            if not len(waiting := waiting[~is_served]):
                return donors
        lenders = np.flatnonzero(has_value)
        donors[waiting] = lenders[_nearest(self._reference[lenders], self._queries[rows[waiting]], count)]
        return donors


def _nearest(points: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(points))
    if len(points) > 2**_PLACE_BITS:
        from analytics.geometry.search import nearest_neighbors

        return nearest_neighbors(points, count, queries, recall=_RECALL)[0]
    squares = np.square(points).sum(axis=1)
    right = np.vstack([-2 * points.T, squares, np.ones_like(squares)])
    left = np.column_stack([queries, np.ones_like(queries[:, 0]), np.square(queries).sum(axis=1)])
    found, places = np.empty((len(queries), count), np.int32), np.arange(len(points), dtype=np.int32)
    for top in range(0, len(queries), _QUERIES_AT_ONCE):
        # Each point's place replaces the last bits of its squared distance, as plain numbers sort quickest.
        keys = (left[top : top + _QUERIES_AT_ONCE] @ right).view(np.int32)
        keys &= -(2**_PLACE_BITS)
        keys |= places
        keys.partition(count - 1)
        found[top : top + _QUERIES_AT_ONCE] = np.sort(keys[:, :count]) & (2**_PLACE_BITS - 1)
    return found


def average(votes: np.ndarray) -> np.ndarray:
    """The mean of each row. Equal votes give exactly their value, so a constant feature stays constant."""
    return votes[:, 0] + (votes - votes[:, :1]).mean(axis=1)


def most_frequent(votes: np.ndarray) -> np.ndarray:
    """The commonest value of each row. The first, from the nearest donor, wins a tie."""
    tallies = [(votes == each[:, None]).sum(axis=1) for each in votes.T]
    return votes[np.arange(len(votes)), np.argmax(tallies, axis=0)]
