"""The Box-Cox and Yeo-Johnson transforms, and the power of greatest likelihood."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import boxcox

# Beyond this, a power of the values overflows or leaves too few digits to tell them apart.
_MOST_LOG_GROWTH, _MOST_LOG_SHRINKAGE = 150, 20


def raised(values: np.ndarray, power: float, method: str) -> np.ndarray:
    if method == "box-cox":
        return boxcox(values, power)
    is_negative = values < 0
    return np.sign(values) * boxcox(1 + np.abs(values), np.where(is_negative, 2 - power, power))


def best_power(values: np.ndarray, method: str) -> float:
    """The logarithms are taken once, and each distinct value counts by its weight."""
    distinct, counts = np.unique(values, return_counts=True)
    weights = counts / len(values)
    if method == "box-cox":
        below, above = np.empty(0), np.log(distinct)
    else:
        below, above = np.log1p(-distinct[distinct < 0]), np.log1p(distinct[distinct >= 0])
    signed_logs = np.concatenate([-below, above])
    mean_log = weights @ signed_logs

    def negative_log_likelihood(power: float) -> float:
        result = np.concatenate([-_from_logs(below, 2 - power), _from_logs(above, power)])
        return np.log(weights @ np.square(result - weights @ result)) / 2 - (power - 1) * mean_log

    widest, typical = np.abs(signed_logs).max(), max(abs(float(mean_log)), 1e-3)
    growing, shrinking = (
        _MOST_LOG_GROWTH / widest,
        min(_MOST_LOG_SHRINKAGE / typical, _MOST_LOG_GROWTH / widest),
    )
    bounds = (-shrinking, growing) if mean_log >= 0 else (-growing, shrinking + 2 * bool(len(below)))
    return minimize_scalar(
        negative_log_likelihood, bounds=bounds, method="bounded", options={"xatol": 1e-8}
    ).x


def _from_logs(logs: np.ndarray, power: float) -> np.ndarray:
    return np.expm1(power * logs) / power if power else logs
