"""Which end state each row is heading for, and the features that go with each."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, diags, identity
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import bicgstab
from scipy.special import expit

from analytics.data import (
    record_step,
    require_between,
    require_numeric,
    require_result,
    var_positions,
    working_copy,
)
from analytics.data.checks import listed
from analytics.data.columns import Names, as_floats, feature_columns
from analytics.data.features import text_labels
from analytics.data.groups import group_codes, indicator, row_groups
from analytics.data.results import arranged_graph, named_column
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

FATES_KEY, ELSEWHERE = "fate_probabilities", "(elsewhere)"
_STEEPNESS = 10.0
_TOLERANCE, _MOST_STEPS = 1e-4, 5_000
# Groups are neighbours if this share of the smaller one's edge weight runs between them.
_TOUCHING = 0.002


def fate_probabilities(
    adata: AnnData,
    groupby: str = "leiden",
    end_states: str | Sequence[str] | None = None,
    *,
    time_key: str = "dpt_pseudotime",
    n_ends: int | None = 30,
    neighbors_key: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """The chance that a walk on the neighbour graph from each row stops in each end state.

    The walk prefers steps forward in `time_key`, as in CellRank's soft pseudotime kernel. `end_states` are
    groups of `groupby`; by default, those later than every group they touch. A walk stops at the `n_ends`
    latest rows of such a group, or at any of its rows if that is None. A row without a time, or with no path
    to an end, gets NaN. A dead end that traps the walks and was not named becomes the fate "(elsewhere)".
    The result describes the graph: it is not a patient's calibrated risk.

    Writes `obsm["fate_probabilities"]`, a frame, and `obs["end_state"]` and `obs["likeliest_fate"]`.
    """
    require_between("n_ends", 1 if n_ends is None else n_ends, 1)
    adata = working_copy(adata, copy)
    groups, times = row_groups(adata, groupby), _scaled_times(adata, time_key)
    graph, order = arranged_graph(adata, neighbors_key)
    is_timed = order.arranged(np.isfinite(times))
    timed = order.positions[is_timed]
    graph, codes, times = graph[is_timed][:, is_timed], groups.codes[timed], times[timed]
    states = _latest_groups(graph, codes, times) if end_states is None else group_codes(groups, end_states)
    names = groups.categories[states]
    if len(states) < 2:
        latest = pd.Series(times).groupby(groups[timed], observed=True).median().nlargest(5).index
        raise InputError(
            f"Fates need two end states, not {listed(names) or 'none'} alone. Name them in end_states; "
            f"the latest groups are {listed(latest)}."
        )
    ends = np.full(len(timed), -1)
    for at, state in enumerate(states):
        if not len(members := np.flatnonzero(codes == state)):
            raise InputError(f"No row of {names[at]!r} has a {time_key}. Raise n_neighbors to reach it.")
        ends[members[np.argsort(-times[members], kind="stable")[:n_ends]]] = at

    steps = _forward_walk(graph, times)
    if (arrived := _absorption(steps, ends, len(names))) is None:
        peaks = _peaks(graph, times, ends)
        strays = listed(groups[timed[peaks[~np.isin(codes[peaks], states)]]].dropna().unique())
        warnings.warn(
            "Walks get stuck, so they also stop at any row that is later than all its neighbours. Those "
            f"outside the end states, in {strays or 'no group'}, form the fate {ELSEWHERE!r}.",
            stacklevel=3,
        )
        own = pd.Index(states).get_indexer(codes[peaks])
        ends[peaks], names = np.where(own < 0, len(names), own), names.append(pd.Index([ELSEWHERE]))
        if (arrived := _absorption(steps, ends, len(names))) is None:
            raise InputError("Walks get stuck where the graph is barely joined. Raise n_neighbors.")
    chances, end_codes = np.full((adata.n_obs, len(names)), np.nan), np.full(adata.n_obs, -1)
    chances[timed], end_codes[timed] = arrived, ends
    is_unknown = np.isnan(chances[:, 0])
    adata.obsm[FATES_KEY] = pd.DataFrame(chances, adata.obs_names, names)
    adata.obs["end_state"] = pd.Categorical.from_codes(end_codes, names)
    adata.obs["likeliest_fate"] = pd.Categorical.from_codes(
        np.where(is_unknown, -1, chances.argmax(axis=1)), names
    )
    record_step(
        adata,
        FATES_KEY,
        groupby=groupby,
        end_states=names,
        time_key=time_key,
        n_ends=n_ends,
        rows_without_fate=is_unknown.sum(),
    )
    return adata if copy else None


def _scaled_times(adata: AnnData, time_key: str) -> np.ndarray:
    cells = named_column(adata, time_key)
    require_numeric(cells.to_frame())
    times = as_floats(cells)
    known = times[np.isfinite(times)]
    if not len(known) or not np.ptp(known):
        raise InputError(f"{time_key!r} is constant or empty, so it gives no direction. Run sq.tl.dpt.")
    return (times - known.min()) / np.ptp(known)


def _latest_groups(graph: Any, codes: np.ndarray, times: np.ndarray) -> list[int]:
    typical = pd.Series(times).groupby(codes).median().drop(-1, errors="ignore")
    members = indicator(codes, codes.max() + 1)[typical.index]
    between = (members @ graph @ members.T).toarray()
    is_touching = between > _TOUCHING * np.minimum.outer(between.sum(axis=1), between.sum(axis=1))
    is_later = np.less.outer(typical.to_numpy(), typical.to_numpy())
    return typical.index[~(is_touching & is_later).any(axis=1)].tolist()


def _forward_walk(graph: Any, times: np.ndarray) -> csr_matrix:
    """Transition probabilities. A step back in time is discounted by a generalised logistic curve."""
    edges = graph.tocoo()
    lag = times[edges.row] - times[edges.col]
    weights = edges.data * np.where(lag > 0, expit(-_STEEPNESS * lag) ** 2, 1)
    steps = csr_matrix((weights, (edges.row, edges.col)), graph.shape)
    return diags(1 / np.ravel(steps.sum(axis=1)).clip(1e-300)) @ steps


def _peaks(graph: Any, times: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The rows, other than ends, with no later neighbour."""
    edges = graph.tocoo()
    return np.setdiff1d(np.flatnonzero(ends < 0), edges.row[times[edges.col] > times[edges.row]])


def _absorption(steps: csr_matrix, ends: np.ndarray, count: int) -> np.ndarray | None:
    """The chance of stopping at each kind of end, or None if walks take too long to arrive to compute it."""
    _, pieces = connected_components(steps, directed=False)
    is_walking = np.isin(pieces, pieces[ends >= 0]) & (ends < 0)
    chances = indicator(ends, count).T.toarray()
    arrivals = steps[is_walking] @ chances
    if is_walking.any():
        system = identity(is_walking.sum(), format="csr") - steps[is_walking][:, is_walking]
        # From zeros the residual is nonzero only beside the ends, and the solver breaks down.
        start = np.random.default_rng(0).random(len(arrivals))
        chances[is_walking] = np.column_stack(
            [bicgstab(system, each, start, rtol=1e-10, maxiter=_MOST_STEPS)[0] for each in arrivals.T]
        )
    totals = chances.sum(axis=1, keepdims=True)
    if not np.allclose(totals[is_walking], 1, atol=_TOLERANCE):
        return None
    return chances.clip(0, 1) / np.where(totals > 0, totals, np.nan)


def fate_drivers(adata: AnnData, var_names: Names = None, *, layer: str | None = None) -> pd.DataFrame:
    """Each feature's correlation with the chance of each fate, highest first, over the rows that have both.

    There is no p value, since the fates were themselves derived from the features. Text is left out.
    Writes the correlations to `varm["fate_drivers"]`.
    """
    adata = working_copy(adata, False)
    fates = require_result(adata.obsm, FATES_KEY, "sq.tl.fate_probabilities")
    has_fate = fates.notna().all(axis=1).to_numpy()
    chances = fates.to_numpy()[has_fate]
    chances = chances - chances.mean(axis=0)
    squares = np.square(chances)
    positions = np.setdiff1d(var_positions(adata, var_names), list(text_labels(adata)))
    correlations, counts = np.full((adata.n_vars, fates.shape[1]), np.nan), np.zeros(adata.n_vars, int)
    for at, cells in zip(positions, feature_columns(adata, positions, layer), strict=True):
        values = as_floats(cells)[has_fate]
        is_measured = np.isfinite(values)
        counts[at] = is_measured.sum()
        if counts[at] > 2 and np.ptp(values[is_measured]) and cells.dtype != "category":
            centred = np.where(is_measured, values - values[is_measured].mean(), 0)
            spread = is_measured @ squares - (is_measured @ chances) ** 2 / counts[at]
            correlations[at] = (
                centred @ chances / np.sqrt(np.where(spread > 0, spread, np.nan) * (centred @ centred))
            )
    adata.varm["fate_drivers"] = wide = pd.DataFrame(correlations, adata.var_names, fates.columns)
    record_step(adata, "fate_drivers", var_names=var_names, layer=layer)
    tables = (
        pd.DataFrame(
            {"fate": fate, "feature": adata.var_names, "correlation": wide[fate].to_numpy(), "rows": counts}
        )
        .dropna()
        .sort_values("correlation", ascending=False, kind="stable")
        for fate in wide
    )
    return pd.concat(tables, ignore_index=True)
