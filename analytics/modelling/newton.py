"""Newton's method for likelihoods."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from analytics.data.checks import listed
from omop_adapter.errors import InputError

# The log likelihood at a point, its gradient, and the information (minus its second derivatives).
Evaluation = tuple[float, np.ndarray, np.ndarray]

_MOST_STEPS, _MOST_HALVINGS = 200, 40


class Optimum(NamedTuple):
    point: np.ndarray
    log_likelihood: float
    information: np.ndarray
    next_step: np.ndarray


def maximize(
    evaluate: Callable[[np.ndarray], Evaluation], start: np.ndarray, tolerance: float = 1e-13
) -> Optimum:
    """Climb until a step would gain less than this share of the log likelihood."""
    with np.errstate(all="ignore"):
        point, (value, gradient, information) = start, evaluate(start)
        for _ in range(_MOST_STEPS):
            step = solve(information, gradient)
            here = Optimum(point, value, information, step)
            if gradient @ step <= tolerance * (abs(value) + 1):
                return here
            for halvings in range(_MOST_HALVINGS):
                point = here.point + step / 2**halvings
                value, gradient, information = evaluate(point)
                if np.isfinite(value) and np.isfinite(information).all() and value > here.log_likelihood:
                    break
            else:
                return here
    raise InputError("The model does not converge. Use fewer terms, or merge rare labels.")


def solve(information: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The Newton step. It ignores flat directions, and goes uphill where the likelihood curves upward."""
    scale = np.sqrt(np.abs(information.diagonal()))
    scale[scale == 0] = 1
    curvatures, directions = np.linalg.eigh(information / np.outer(scale, scale))
    curvatures = np.where(np.abs(curvatures) > 1e-14, np.abs(curvatures), np.inf)
    return directions @ (directions.T @ (gradient / scale) / curvatures) / scale


def require_finite(optimum: Optimum, design: np.ndarray, names: Sequence[str] | pd.Index) -> None:
    """Refuse effects that grow without end, which clustered errors would present as precise.

    Where the likelihood only levels off, each further step still moves a log ratio by about one.
    """
    is_flat = optimum.information.diagonal() < 1e-9 * design.var(axis=0)
    is_endless = is_flat | (np.abs(optimum.next_step) * np.ptp(design, axis=0) > 0.05)
    if is_endless.any():
        raise InputError(
            f"The effect of {listed(compress(names, is_endless))} has no finite estimate: "
            "it decides the outcome entirely, as a label with no events or a wild value can. "
            "Merge rare labels, clip outliers, leave it out, or fit with a penalty."
        )
