"""How each group of a sensitive variable differs from all other rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import vstack
from scipy.special import stdtr

from analytics.bias.sensitive import Sensitive
from analytics.data import CATEGORICAL, NUMERIC, column, dense, feature_types, patient_groups
from analytics.data.columns import obs_key
from analytics.data.columnwise import read_columns, row_blocks
from analytics.data.features import MODE_KEY, origins
from analytics.data.groups import group_name, indicator

# A share that rests on fewer rows, seen and expected, is mostly chance.
_LEAST_ROWS = 10
_FALSE_DISCOVERIES = 0.05


def _memberships(variables: Sequence[Sensitive]) -> Any:
    """A 0/1 matrix of the groups of all these variables by rows."""
    groups = (variable.values.cat for variable in variables)
    return vstack([indicator(each.codes.to_numpy(), len(each.categories)) for each in groups], format="csc")


def _by_variable(variables: Sequence[Sensitive], sums: np.ndarray) -> Iterator[tuple[Sensitive, Any, Any]]:
    """Each variable with the sums inside and outside each of its groups, which are the last axis but one."""
    ends = np.cumsum([len(variable.values.cat.categories) for variable in variables])
    for variable, inside in zip(variables, np.split(sums, ends[:-1], axis=-2), strict=True):
        yield variable, inside, inside.sum(axis=-2, keepdims=True) - inside


def mean_differences(
    adata: AnnData, values: Any, variables: Sequence[Sensitive], layer: str | None
) -> tuple[dict[str, pd.DataFrame], dict[str, np.ndarray]]:
    """By variable: standardised differences of numeric features (rows) by group, and which exceed chance."""
    positions = np.flatnonzero(feature_types(adata, layer) == NUMERIC)
    if not variables:
        return {}, {}
    members = _memberships(variables)
    # Squares of centred values keep their digits.
    centres = np.array([np.fmin.reduce(cells) for cells in read_columns(values, positions)])
    sums = np.zeros((3, members.shape[0], len(positions)))
    for rows in row_blocks(values):
        block = dense(values[rows][:, positions]) - centres
        is_known = np.isfinite(block)
        block[~is_known] = 0
        sums += np.array([members[:, rows] @ each for each in (is_known.astype(float), block, block**2)])
    tables, is_sure, patients = {}, {}, patient_groups(adata)
    for variable, inside, outside in _by_variable(variables, sums):
        with np.errstate(divide="ignore", invalid="ignore"):
            (mean, variance), (other_mean, other_variance) = _moments(*inside), _moments(*outside)
            differences = (mean - other_mean) / np.sqrt((variance + other_variance) / 2)
            # A tiny group cannot show its own spread, so the larger of the two holds for both.
            gaps = np.abs(mean - other_mean) / np.sqrt(np.maximum(variance, other_variance))
            heads, other_heads = _patient_counts(variable, patients)
            is_sure[variable.name] = _beyond_chance(
                gaps, np.minimum(inside[0], heads), np.minimum(outside[0], other_heads)
            ).T
        groups = list(map(group_name, variable.values.cat.categories))
        tables[variable.name] = pd.DataFrame(differences.T, adata.var_names[positions], groups)
    return tables, is_sure


def _patient_counts(variable: Sensitive, patients: np.ndarray | None) -> tuple[Any, Any]:
    """How many patients have a row in each group, and how many have one in another."""
    if patients is None:
        return np.inf, np.inf
    has_rows = _memberships([variable]) @ indicator(patients, patients.max() + 1).T > 0
    groups_of_patient = np.asarray(has_rows.sum(axis=0)).ravel()
    only_inside = has_rows @ (groups_of_patient == 1).astype(float)
    return np.asarray(has_rows.sum(axis=1)), np.count_nonzero(groups_of_patient) - only_inside[:, None]


def _beyond_chance(gaps: np.ndarray, count: np.ndarray, other_count: np.ndarray) -> np.ndarray:
    """Student's test of gaps in standard deviations, with Benjamini and Hochberg's allowance for many."""
    from scipy.stats import false_discovery_control

    p = 2 * stdtr(count + other_count - 2, -gaps / np.sqrt(1 / count + 1 / other_count))
    is_tested = ~np.isnan(p)
    p[is_tested] = false_discovery_control(p[is_tested])
    return p < _FALSE_DISCOVERIES


def _moments(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variance = np.maximum(squares - total**2 / count, 0) / (count - 1)
    return total / count, np.where(count > 1, variance, np.nan)


def share_differences(
    adata: AnnData, values: Any, variables: Sequence[Sensitive], layer: str | None, factor: float
) -> Iterator[tuple[Any, ...]]:
    """The categories that are over `factor` times as common, or as rare, in a group as in the other rows."""
    if not variables:
        return
    positions = np.flatnonzero(feature_types(adata, layer) == CATEGORICAL)
    members, origin = _memberships(variables).tocsr(), origins(adata)
    for at, cells in zip(positions, read_columns(values, positions), strict=True):
        codes, levels = pd.factorize(cells, sort=True)
        indicators = indicator(codes, len(levels)).T
        names = _level_names(adata, int(at), origin[at], codes, levels)
        for variable, inside, outside in _by_variable(variables, (members @ indicators).toarray()):
            if origin[at] in origin[variable.positions]:
                continue
            with np.errstate(divide="ignore", invalid="ignore"):
                sizes = inside.sum(axis=1, keepdims=True)
                share, other_share = inside / sizes, outside / outside.sum(axis=1, keepdims=True)
                ratio = share / other_share
            is_solid = np.maximum(inside, sizes * other_share) >= _LEAST_ROWS
            is_solid &= np.maximum(outside, (outside.sum(axis=1, keepdims=True) * share)) >= _LEAST_ROWS
            for cell in zip(*np.nonzero(is_solid & ((ratio > factor) | (ratio < 1 / factor))), strict=True):
                if (name := names[cell[1]]) is not None:
                    group = group_name(variable.values.cat.categories[cell[0]])
                    shares = 100 * share[cell], 100 * other_share[cell]
                    yield variable.name, group, origin[at], name, *shares, ratio[cell]


def _level_names(adata: AnnData, at: int, origin: str, codes: np.ndarray, levels: Any) -> list[str | None]:
    """What each value of a feature stands for. The zeros of an indicator stand for no one category."""
    mode = adata.var[MODE_KEY].iloc[at] if MODE_KEY in adata.var else None
    if mode not in ("one-hot", "label") or obs_key(adata, origin) is None:
        return list(map(group_name, levels))
    # An imputed row has a code and no text.
    texts = list(map(group_name, column(adata, origin).groupby(codes).first().reindex(range(len(levels)))))
    return [
        None if mode == "one-hot" and code == 0 and len(texts) > 1 else text
        for code, text in enumerate(texts)
    ]
