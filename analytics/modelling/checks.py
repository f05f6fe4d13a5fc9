"""Refusals of terms whose effects could not be estimated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress

import numpy as np
import pandas as pd

from analytics.data import require_complete, require_varying
from analytics.data.checks import listed
from omop_adapter.errors import InputError

_MOST_LEVELS = 1_000


def require_covariates(table: pd.DataFrame) -> None:
    """No column is constant, or text with so many labels that it must be an id."""
    for name, values in table.items():
        is_text = values.dtype == "category"
        require_varying((values.cat.codes if is_text else values).to_numpy()[:, None], [name])
        if is_text and len(values.cat.categories) > _MOST_LEVELS:
            raise InputError(f"{name!r} has over {_MOST_LEVELS:,} labels. Merge them, or leave it out.")


def require_independent(design: np.ndarray, names: Sequence[str] | pd.Index, *, centre: bool = True) -> None:
    """No column of a design is constant or follows from the others. `centre` implies an intercept."""
    require_complete(design, names)
    if len(design) <= design.shape[1] + centre:
        raise InputError(f"{len(design)} rows are too few for {design.shape[1]} terms. Use fewer terms.")
    if centre:
        require_varying(design, names)
        design = design - design.mean(axis=0)
    products = design.T @ design
    norms = np.sqrt(products.diagonal()).clip(1e-150)
    spreads, directions = np.linalg.eigh(products / np.outer(norms, norms))
    if len(spreads) and spreads[0] < 1e-12:
        tied = compress(names, np.abs(directions[:, 0]) > 1e-4)
        raise InputError(
            f"The terms {listed(tied)} determine one another, so their effects cannot be told apart. "
            "Leave one out."
        )


@contextmanager
def evaluating_formula() -> Iterator[None]:
    """Report a term that does not suit its column, such as the logarithm of text, as bad input."""
    from formulaic.errors import FormulaicError
    from patsy import PatsyError

    try:
        with np.errstate(all="ignore"):
            yield
    except (FormulaicError, PatsyError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"A term of the formula cannot be computed for every row: {reason}") from error
