"""Refusals that name the column and the remedy."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from omop_adapter.errors import InputError

_MOST_NAMED = 5


def listed(names: Iterable[object]) -> str:
    """The first few names, quoted, and a count of the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = len(quoted) - _MOST_NAMED
    return ", ".join(quoted[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a suggestion."""
    spellings = {str(each).casefold(): each for each in known}
    wanted = str(name).casefold()
    near = (
        sorted((each for each in spellings if re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", each)), key=len)
        or get_close_matches(wanted, spellings, n=3)
        or [each for each in spellings if wanted in each]
    )
    if near:
        hint = f"Did you mean {listed(spellings[each] for each in near)}?"
    else:
        hint = f"Choose from {listed(spellings.values())}." if spellings else "There are none."
    return InputError(f"There is no {kind} named {name!r}. {hint}")


def require_among(parameter: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise InputError(f"{parameter} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def require_result(slot: Mapping[str, Any] | pd.DataFrame, key: str, step: str) -> Any:
    """What an earlier step left in `obs`, `obsm`, `uns` and so on. `step` is the call that makes it."""
    if key not in slot:
        raise InputError(f"{key!r} has not been computed. Run {step} first.")
    return slot[key]


def require_numeric(table: pd.DataFrame) -> None:
    refuse_text([name for name, dtype in table.dtypes.items() if not pd.api.types.is_numeric_dtype(dtype)])


def refuse_text(names: Collection[object]) -> None:
    if len(names):
        raise InputError(
            f"Numbers are needed, and there is text in {listed(names)}. "
            "Encode it with sq.pp.encode(adata, autodetect=True), or leave it out."
        )


def refuse_infinite(names: Collection[object]) -> None:
    if len(names):
        raise InputError(f"There are infinite values in {listed(names)}. Set them to NaN, or clip them.")


def require_complete(values: Any, names: Sequence[str] | pd.Index | None = None) -> None:
    """No missing or infinite value in a frame, or in a dense or sparse matrix with these column names."""
    if isinstance(values, pd.DataFrame):
        names = values.columns
        is_bad = (values.isna() | values.isin([np.inf, -np.inf])).any().to_numpy()
    elif issparse(values):
        by_row = values.tocsr()
        is_bad = np.bincount(by_row.indices[~np.isfinite(by_row.data)], minlength=values.shape[1]) > 0
    else:
        is_bad = ~np.isfinite(values).all(axis=0)
    if is_bad.any():
        raise InputError(
            f"There are missing or infinite values in {_named(is_bad, names)}. "
            "Impute them first, as with sq.pp.knn_impute or sq.pp.simple_impute, or drop those rows."
        )


def require_varying(values: Any, names: Sequence[str] | pd.Index | None = None) -> None:
    """No constant column in a frame, or in a dense or sparse matrix with these column names."""
    if isinstance(values, pd.DataFrame):
        names, is_constant = values.columns, (values.nunique() < 2).to_numpy()
    elif issparse(values):
        is_constant = ~(values.nanmin(axis=0).toarray() < values.nanmax(axis=0).toarray()).ravel()
    else:
        is_constant = ~(np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0))
    if is_constant.any():
        raise InputError(
            f"The value of {_named(is_constant, names)} is constant, so it can explain nothing. Leave it out."
        )


def _named(chosen: np.ndarray, names: Sequence[str] | pd.Index | None) -> str:
    return listed(f"column {at}" if names is None else names[at] for at in np.flatnonzero(chosen).tolist())


def require_between(parameter: str, value: float, least: float, most: float = np.inf) -> None:
    if not (isinstance(value, Real) and least <= value <= most):
        allowed = f"at least {least:,}" if most == np.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{parameter} must be {allowed} here, not {value!r}.")


def require_alpha(alpha: float, parameter: str = "alpha") -> None:
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise InputError(
            f"{parameter} must be between 0 and 1, such as 0.05 for 95% confidence, not {alpha!r}."
        )
