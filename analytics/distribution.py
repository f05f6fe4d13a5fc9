"""Statistics of columns that may have gaps: their quantiles, ranks and spread."""

import numpy as np
from numpy.typing import ArrayLike

# Tukey's fence in interquartile ranges, a hair wider so that a value exactly on it is never an outlier.
FENCE = 1.5 + 1e-9


def sufficient_statistics(column: np.ndarray) -> dict[str, float]:
    """What `sql/quality/feature_statistics.sql` returns for one feature."""
    values = np.sort(column.compress(np.isfinite(column).ravel()).astype(float))
    if not len(values):
        return {"observed": 0, "nonzero": 0}
    lower, median, upper = sorted_quantiles(values, [0.25, 0.5, 0.75])
    return {
        "observed": len(values),
        "nonzero": np.count_nonzero(values),
        "total": values.sum(),
        "squared_deviations": np.square(values - values.mean()).sum(),
        "minimum": values.min(),
        "lower_quartile": lower,
        "median": median,
        "upper_quartile": upper,
        "maximum": values.max(),
        "outliers": np.count_nonzero(np.maximum(lower - values, values - upper) > FENCE * (upper - lower)),
    }


def sorted_quantiles(ordered: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """NumPy's quantiles, of values that are in order. One sort is quicker than its selection of each."""
    places = np.asarray(shares) * (len(ordered) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + (above - below) * (places % 1)


def mid_ranks(cells: np.ndarray) -> np.ndarray:
    """Ranks from 1, with their mean for ties. NaN stays NaN."""
    is_missing = np.isnan(cells)
    if is_missing.any():
        ranks = cells.astype(float)
        ranks[~is_missing] = mid_ranks(cells[~is_missing])
        return ranks
    order, ranks = np.argsort(cells), np.empty(len(cells))
    ordered = cells[order]
    is_new = ordered[1:] != ordered[:-1]
    if is_new.all():
        ranks[order] = np.arange(1.0, len(cells) + 1)
    else:
        ends = np.append(np.flatnonzero(is_new) + 1, len(cells))
        counts = np.diff(ends, prepend=0)
        ranks[order] = np.repeat(ends - (counts - 1) / 2, counts)
    return ranks


def known_and_centred(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ones where there is a value, and the values less their column's mean. Both are zero in the gaps."""
    is_known = (~np.isnan(values)).astype(float)
    return is_known, np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum(is_known.sum(axis=0), 1))
