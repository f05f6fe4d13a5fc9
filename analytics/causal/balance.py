"""How alike the arms are, before and after weighting."""

from __future__ import annotations

import numpy as np
import pandas as pd

# Above this standardised difference, a covariate is by convention out of balance.
BALANCED = 0.1


def balance_table(
    values: np.ndarray, names: list[str], is_treated: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """Differences of means and ratios of variances. Both differences are in unweighted pooled deviations."""
    columns, deviation = {}, None
    for label, each in (("unweighted", np.ones(len(weights))), ("weighted", weights)):
        (mean_0, variance_0), (mean_1, variance_1) = (
            _moments(values, each * arm) for arm in (~is_treated, is_treated)
        )
        deviation = np.sqrt((variance_0 + variance_1) / 2) if deviation is None else deviation
        with np.errstate(divide="ignore", invalid="ignore"):
            columns[f"smd_{label}"] = (mean_1 - mean_0) / deviation
            columns[f"var_ratio_{label}"] = variance_1 / variance_0
    return pd.DataFrame(columns, pd.Index(names, name="covariate")).sort_index(axis=1)


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = weights / weights.sum()
    mean = shares @ values
    return mean, shares @ (values - mean) ** 2 / max(1 - shares @ shares, 1e-12)


def effective_size(weights: np.ndarray) -> float:
    """How many unweighted rows would be as informative (Kish)."""
    return float(weights.sum() ** 2 / (weights @ weights))
