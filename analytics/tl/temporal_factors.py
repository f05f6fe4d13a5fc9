"""Patterns of features over time that patients share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from analytics.data import dense, matrix, record_step, require_between, require_complete, working_copy
from analytics.data.checks import listed
from analytics.data.column_statistics import column_minima
from analytics.data.columnwise import long_form
from analytics.data.row_order import canonical_order
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_TOLERANCE = 1e-7
_LEAST = 1e-12


def ncp(
    adata: AnnData,
    *,
    layer: str,
    rank: int = 4,
    n_iter_max: int = 300,
    sigmoid_transform: bool = False,
    key_added: str = "ncp",
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Non-negative CP decomposition of a layer with a time axis, by HALS (Cichocki and Phan 2009).

    Each of `rank` components, largest first, is a product of a row's weight, a feature's loading and a course
    over time; the last two peak at 1. `sigmoid_transform` turns log odds into chances first.

    Writes `obsm["X_ncp"]`, `varm["ncp_loadings"]`, and `uns["ncp"]` with the `temporal_factors`.
    """
    require_between("rank", rank, 1, 100)
    require_between("n_iter_max", n_iter_max, 1)
    adata = working_copy(adata, copy)
    values = timed_values(adata, layer, sigmoid_transform)
    if not np.isfinite(values).all():
        require_complete(long_form(values), adata.var_names)
    if values.min() < 0:
        raise InputError(
            f"There are negative values in {listed(adata.var_names[column_minima(values) < 0])}. "
            "Run sq.pp.minmax_norm first, or for log odds give sigmoid_transform=True."
        )
    if not values.any():
        raise InputError(f"The layer {layer!r} holds only zeros, so it has no components.")
    rows = canonical_order(adata)
    (weights, loadings, courses), error = _factors(rows.arranged(values), rank, n_iter_max, random_state)
    order = np.argsort(-np.prod([np.linalg.norm(each, axis=0) for each in (weights, loadings, courses)], 0))
    params = {"layer": layer, "rank": rank, "n_iter_max": n_iter_max, "sigmoid_transform": sigmoid_transform}
    scores = weights * loadings.max(axis=0) * courses.max(axis=0)
    adata.obsm[f"X_{key_added}"] = rows.restored(scores[:, order])
    adata.varm[f"{key_added}_loadings"] = (loadings / loadings.max(axis=0))[:, order]
    adata.uns[key_added] = {
        "params": params,
        "temporal_factors": (courses / courses.max(axis=0))[:, order],
        "relative_error": error,
    }
    record_step(adata, "ncp", **params, key_added=key_added, random_state=random_state)
    return adata if copy else None


def timed_values(adata: AnnData, layer: str, is_log_odds: bool) -> np.ndarray:
    values = np.asarray(dense(matrix(adata, layer)), float)
    if values.ndim != 3:
        raise InputError(f"The layer {layer!r} has no time axis. Give one of rows by features by times.")
    return expit(values) if is_log_odds else values


def _factors(values: np.ndarray, rank: int, rounds: int, seed: int) -> tuple[list[np.ndarray], float]:
    random, flat = np.random.default_rng(seed), values.reshape(len(values), -1)
    start = (8 * values.mean() / rank) ** (1 / 3)
    weights, loadings, courses = factors = [start * random.random((size, rank)) for size in values.shape]
    total, error = np.vdot(flat, flat), np.inf
    for _ in range(rounds):
        _improve(weights, flat @ (loadings[:, None] * courses).reshape(-1, rank), loadings, courses)
        # One pass over the values serves both small factors.
        summed = (weights.T @ flat).reshape(rank, *values.shape[1:])
        _improve(loadings, np.einsum("rft,tr->fr", summed, courses), weights, courses)
        _improve(courses, products := np.einsum("rft,fr->tr", summed, loadings), weights, loadings)
        fitted = np.prod([each.T @ each for each in factors], axis=0).sum()
        earlier, error = error, np.sqrt(max(total - 2 * np.vdot(products, courses) + fitted, 0) / total)
        if earlier - error < _TOLERANCE:
            break
    return factors, float(error)


def _improve(factor: np.ndarray, products: np.ndarray, one: np.ndarray, other: np.ndarray) -> None:
    """Set each column in turn to its best non-negative value, given the rest."""
    overlaps = (one.T @ one) * (other.T @ other)
    for at, overlap in enumerate(overlaps):
        factor[:, at] = (factor[:, at] + (products[:, at] - factor @ overlap) / overlap[at]).clip(_LEAST)
