"""Draws rows at random."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import column, record_step, require_among, working_copy
from analytics.data.columns import in_row_order
from analytics.data.matrices import keep_only
from analytics.data.row_order import RowOrder, canonical_order, sorted_codes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Seed = int | np.random.Generator | None


def sample(
    adata: AnnData,
    fraction: float | None = None,
    *,
    n_obs: int | None = None,
    rng: Seed = None,
    balanced: bool = False,
    balanced_method: str = "RandomUnderSampler",
    balanced_key: str | None = None,
    copy: bool = False,
    replace: bool = False,
    axis: str | int = "obs",
    p: Any = None,
) -> AnnData | None:
    """Keep a `fraction` of the rows, `n_obs` of them, or if `balanced` equally many of each `balanced_key`.

    "RandomUnderSampler" cuts every class to the smallest; "RandomOverSampler" keeps all rows and repeats some
    up to the largest. `p` weights the rows. Without a seed in `rng`, one is drawn and recorded.
    Drops the other rows from the table, or from a copy.
    """
    require_among("axis", axis, ("obs", 0, "var", 1))
    seed = rng if isinstance(rng, int | np.integer) else int(np.random.default_rng(rng).integers(2**32))
    random, is_rows = np.random.default_rng(seed), axis in ("obs", 0)
    order = canonical_order(adata) if is_rows else RowOrder.as_stored(adata.n_vars)
    if balanced:
        if balanced_key is None or not is_rows or fraction is not None or n_obs is not None:
            raise InputError("Balanced sampling takes the column of classes as balanced_key=, and no size.")
        drawn = _balanced(order.arranged(column(adata, balanced_key)), balanced_method, random)
    else:
        drawn = _plain(order, fraction, n_obs, replace, in_row_order(adata, p), random)
    chosen = np.sort(order.positions[drawn])

    if copy:
        adata = (adata[chosen] if is_rows else adata[:, chosen]).to_memory(copy=True)
    else:
        adata = working_copy(adata, copy=False)
        keep_only(adata, chosen, 0 if is_rows else 1)
    settings = (
        {"balanced_key": balanced_key, "balanced_method": balanced_method}
        if balanced
        else {"replace": replace}
    )
    record_step(adata, "sample", fraction=fraction, n_obs=n_obs, rng=seed, axis=axis, **settings)
    return adata if copy else None


def balanced_sample(
    adata: AnnData,
    *,
    key: str,
    random_state: Seed = 0,
    method: str = "RandomUnderSampler",
    copy: bool = False,
) -> AnnData | None:
    """Keep equally many rows of each class of `key`. It is `sample` with `balanced=True`.

    Drops the other rows from the table, or from a copy.
    """
    return sample(adata, rng=random_state, balanced=True, balanced_method=method, balanced_key=key, copy=copy)


def _plain(
    order: RowOrder,
    fraction: float | None,
    count: int | None,
    replace: bool,
    weights: Any,
    random: np.random.Generator,
) -> np.ndarray:
    total = len(order.positions)
    if fraction is not None and count is None:
        count = int(fraction * total + 1e-9)
    elif fraction is not None or count is None:
        raise InputError("Give either fraction or n_obs.")
    if weights is not None:
        weights = np.asarray(weights, float)
        if weights.shape != (total,) or not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise InputError(f"p must be {total:,} weights, none missing or negative.")
        weights = order.arranged(weights)
        weights = weights / weights.sum()
    available = total if weights is None else np.count_nonzero(weights)
    if count < 0 or (count > available and not replace):
        raise InputError(
            f"{count:,} cannot be drawn from {available:,}. Ask for fewer, or give replace=True."
        )
    return random.choice(total, count, replace, weights)


def _balanced(labels: pd.Series, method: str, random: np.random.Generator) -> np.ndarray:
    require_among("balanced_method", method, ("RandomUnderSampler", "RandomOverSampler"))
    if labels.hasnans or not len(labels):
        raise InputError(f"Some rows have no {labels.name!r}. Give them a class, or drop them.")
    codes = sorted_codes(labels)
    sizes = np.bincount(codes)
    classes = [np.flatnonzero(codes == code) for code in range(len(sizes))]
    if method == "RandomUnderSampler":
        drawn = [random.choice(rows, sizes.min(), replace=False) for rows in classes]
    else:
        drawn = classes + [random.choice(rows, sizes.max() - len(rows)) for rows in classes]
    return np.concatenate(drawn)
