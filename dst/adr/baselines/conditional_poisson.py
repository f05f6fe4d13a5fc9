"""Poisson regression conditioned on each person's number of events: the likelihood of the case series."""

import numpy as np

_MOST_STEPS = 100
_LONGEST_STEP = 3.0
# Newton's method stops once a full step would gain less log-likelihood than this.
_TOLERANCE = 1e-9


class RunDesign:
    """A 0/1 design matrix held as runs of ones: `column` is 1 in rows `first` to `stop - 1`.

    Sums over a run are differences of one cumulative sum, so a long exposure costs no more than a short one.
    """

    def __init__(self, column: np.ndarray, first: np.ndarray, stop: np.ndarray, rows: int) -> None:
        self.rows, self.columns = rows, int(column.max()) + 1
        self.column, self.first, self.stop = column, first, stop = _without_overlap(column, first, stop, rows)

        later_overlaps = np.searchsorted(first, stop) - np.arange(len(first)) - 1
        one = np.repeat(np.arange(len(first)), later_overlaps)
        other = one + 1 + np.arange(len(one)) - (np.cumsum(later_overlaps) - later_overlaps)[one]
        self._shared = first[other], np.minimum(stop[one], stop[other])
        self._shared_cell = column[one] * self.columns + column[other]

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b"""
        values = coefficients[self.column]
        steps = np.bincount(self.first, values, self.rows + 1) - np.bincount(self.stop, values, self.rows + 1)
        return np.cumsum(steps[:-1])

    def run_sums(self, weights: np.ndarray) -> np.ndarray:
        return _range_sums(weights, self.first, self.stop)

    def column_sums(self, weights: np.ndarray) -> np.ndarray:
        """X' w"""
        return np.bincount(self.column, self.run_sums(weights))

    def cross_products(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X"""
        cells = np.bincount(self._shared_cell, _range_sums(weights, *self._shared), self.columns**2)
        half = cells.reshape(self.columns, -1)
        return half + half.T + np.diag(self.column_sums(weights))


def _range_sums(weights: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    so_far = np.cumsum(np.append(0, weights))
    return so_far[stop] - so_far[first]


def _without_overlap(
    column: np.ndarray, first: np.ndarray, stop: np.ndarray, rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merges each column's overlapping runs, and orders the runs by their first row."""
    # With the columns end to end, starts and stops can be sorted apart: a gap is a start after a stop.
    offset = column * (rows + 1)
    starts, stops = np.sort(offset + first), np.sort(offset + stop)
    gap = starts[1:] >= stops[:-1]
    column, first = np.divmod(starts[np.append(True, gap)], rows + 1)
    stop = stops[np.append(gap, True)] % (rows + 1)
    order = np.argsort(first * (column.max() + 1) + column)
    return column[order], first[order], stop[order]


def fit_conditional_poisson(
    design: RunDesign, days: np.ndarray, events: np.ndarray, stratum: np.ndarray, prior_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Log rate ratios and their standard errors, under independent normal priors around 0.

    A row is a stretch of `days` with its `events`. `stratum` counts from 0, and no run crosses strata.
    """
    columns = design.columns
    totals = np.bincount(stratum, events)
    observed = design.column_sums(events)
    cell = stratum[design.first] * columns + design.column

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """The log posterior, and each row's expected events."""
        weight = days * np.exp(design.times(coefficients))
        sums = np.bincount(stratum, weight)
        penalty = coefficients @ coefficients / (2 * prior_variance)
        return observed @ coefficients - totals @ np.log(sums) - penalty, weight * (totals / sums)[stratum]

    coefficients = np.zeros(columns)
    height, expected = evaluate(coefficients)
    for _ in range(_MOST_STEPS):
        by_stratum = np.bincount(cell, design.run_sums(expected), len(totals) * columns).reshape(-1, columns)
        gradient = observed - by_stratum.sum(axis=0) - coefficients / prior_variance
        scaled = by_stratum / np.sqrt(totals)[:, None]
        information = design.cross_products(expected) - scaled.T @ scaled + np.eye(columns) / prior_variance
        change = np.linalg.solve(information, gradient)
        if gradient @ change < _TOLERANCE:
            break
        change /= max(1, np.abs(change).max() / _LONGEST_STEP)
        while (trial := evaluate(coefficients + change))[0] < height - 1e-6:
            change /= 2
        coefficients += change
        height, expected = trial
    return coefficients, np.sqrt(np.diag(np.linalg.inv(information)))
