"""Ratios with 95% intervals. Each function returns the estimate columns of `adr_baseline`."""

import numpy as np
from scipy.special import betaincinv

from dst.adr.signals.calibration import Z_95

Estimates = dict[str, np.ndarray]


def from_log_scale(log_ratio: np.ndarray, standard_error: np.ndarray) -> Estimates:
    return {
        "estimate": np.exp(log_ratio),
        "estimate_lower": np.exp(log_ratio - Z_95 * standard_error),
        "estimate_upper": np.exp(log_ratio + Z_95 * standard_error),
        "z_score": log_ratio / standard_error,
    }


def odds_ratio(cells: np.ndarray) -> Estimates:
    """From rows of (both, drug only, reaction only, neither). If a cell is empty, each gains 0.5."""
    cells = cells + 0.5 * (cells == 0).any(axis=1, keepdims=True)
    return from_log_scale(np.log(cells) @ [1, -1, -1, 1], np.sqrt((1 / cells).sum(axis=1)))


def equal_time_rate_ratio(after: np.ndarray, before: np.ndarray) -> Estimates:
    """With the exact binomial interval. With no event before, the estimate adds 0.5 to both counts."""
    lowest_share = betaincinv(after, before + 1, 0.025)
    highest_share = np.where(before > 0, betaincinv(after + 1, before, 0.975), np.nan)
    correction = 0.5 * (before == 0)
    return {
        "estimate": (after + correction) / (before + correction),
        "estimate_lower": lowest_share / (1 - lowest_share),
        "estimate_upper": highest_share / (1 - highest_share),
        "z_score": (after - before) / np.sqrt(after + before),
    }
