"""The arithmetic of each normalisation, given the numbers that were learnt."""

import numpy as np

from analytics.data.columnwise import Change, Formula
from analytics.data.storing import storable
from omop_adapter.errors import InputError

# The furthest that a quantile gets from 0 and 1, as in scikit-learn.
_LEAST_TAIL = 1e-7
# A spread this small beside the values themselves is rounding error.
_ROUNDING = 1e-13


@storable
def lowered(cells: np.ndarray, by: float) -> np.ndarray:
    return np.subtract(cells, by, out=cells)


@storable
def logarithm(cells: np.ndarray, offset: float, log_base: float) -> np.ndarray:
    return np.log(cells + offset) / log_base


def divisor(spread: float, size: float) -> float:
    """The spread of values of about this size, or 1 if they are constant but for rounding."""
    return spread if spread > _ROUNDING * abs(size) else 1


def rescaling(centre: float, spread: float) -> Change:
    return Formula(rescaled, (centre, spread))


@storable
def rescaled(cells: np.ndarray, centre: float, spread: float) -> np.ndarray:
    cells = cells - centre
    cells /= spread
    return cells


@storable
def rescaled_within(cells: np.ndarray, centre: float, spread: float, low: float, high: float) -> np.ndarray:
    return rescaled(cells, centre, spread).clip(low, high)


@storable
def quantiles_of(cells: np.ndarray, knots: np.ndarray, is_normal: bool) -> np.ndarray:
    from scipy.special import ndtri

    shares = np.linspace(0, 1, len(knots))
    found = np.interp(cells, knots, shares)
    if (np.diff(knots) == 0).any():
        # Looking from both ends puts tied values in the middle of their run.
        found = (found - np.interp(-cells, -knots[::-1], -shares[::-1])) / 2
    found[cells == knots[-1]], found[cells == knots[0]] = 1, 0
    return ndtri(found.clip(_LEAST_TAIL, 1 - _LEAST_TAIL)) if is_normal else found


@storable
def powered(
    cells: np.ndarray, power: float, method: str, name: str, centre: float = 0, spread: float = 1
) -> np.ndarray:
    from analytics.pp.powers import raised

    return rescaled(raised(fit_for_power(cells, method, name), power, method), centre, spread)


def fit_for_power(cells: np.ndarray, method: str, name: str) -> np.ndarray:
    if method == "box-cox" and (cells <= 0).any():
        raise InputError(f"Box-Cox needs positive values, and {name!r} has others. Use 'yeo-johnson'.")
    return cells
