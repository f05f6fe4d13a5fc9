"""The table that an imputer learns from, and how its values reach the gaps of that table or another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from analytics.data import NUMERIC, dense, feature_types, var_positions
from analytics.data.checks import refuse_infinite
from analytics.data.columns import Names, coded_matrix
from analytics.data.columnwise import Change, is_on_disk, long_form, read_columns
from analytics.data.features import one_hot_groups
from analytics.data.fingerprints import number_hashes
from analytics.data.row_order import canonical_order, has_only_positions
from analytics.data.storing import storable
from analytics.pp.donors import Donors, Space, average, most_frequent
from analytics.pp.fitting import Transform, apply_changes
from analytics.pp.missingness import keep_mask, missing_cells, missing_counts, warn_of_unfilled
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

    from analytics.pp.chains import Chain

# The values for the missing cells of each feature, by its position.
Fills = dict[int, np.ndarray]
Fill = Callable[[Any, list["Variable"]], Fills]


@storable
@dataclass(frozen=True)
class Variable:
    """One feature, or the indicators of one encoded feature, which are filled together."""

    positions: Sequence[int]
    is_numeric: bool

    def cells(self, values: Any) -> np.ndarray:
        """Its values, or the number of the indicator that is set."""
        if len(self.positions) == 1:
            return next(read_columns(values, self.positions))
        return values[:, self.positions] @ np.arange(1.0, len(self.positions) + 1)


@storable
class Reference:
    """The table that lends its values. It and the table to fill are both worked on in canonical order."""

    def __init__(self, adata: AnnData, names: Names, layer: str | None, warning_threshold: float) -> None:
        self._layer, self._warning_threshold = layer, warning_threshold
        values, labels = _loaded(adata, layer)
        self._is_text = np.isin(np.arange(adata.n_vars), list(labels))
        keys = number_hashes(values, self._is_text)
        order = _working_order(adata, keys)
        self.values, self._keys = values[order], keys[order]
        self.usable = np.flatnonzero(~self._is_text)
        self.is_empty = missing_counts(missing_cells(self.values), 0) == self.values.shape[0]
        self.positions = var_positions(adata, names)
        is_numeric = (feature_types(adata, layer) == NUMERIC).to_numpy()
        groups = [group for group in one_hot_groups(adata).values() if np.isin(group, self.positions).any()]
        alone = np.setdiff1d(self.positions, np.concatenate([[], *groups]))
        self.variables = [Variable([at], is_numeric[at] and at not in labels) for at in alone]
        self.variables += [Variable(list(group), False) for group in groups]

    @cached_property
    def space(self) -> Space:
        return Space(self.values, self.usable)

    def transform(self, fill: Fill) -> Transform:
        return partial(Reference._impute, self, fill)

    @storable
    def _impute(self, fill: Fill, table: AnnData) -> None:
        values = _loaded(table, self._layer)[0]
        keys = number_hashes(values, self._is_text)
        order = _working_order(table, keys)
        values = self.values if np.array_equal(keys[order], self._keys) else values[order]
        has_gaps = missing_counts(missing_cells(values), 0) > 0
        is_fillable = has_gaps & ~self.is_empty
        fills = fill(values, [each for each in self.variables if is_fillable[each.positions].any()])
        for at, cells in zip(list(fills), read_columns(values, list(fills)), strict=True):
            fills[at] = fills[at][np.argsort(order[np.isnan(cells)])]
        warn_of_unfilled(table.var_names[at] for at in self.positions if has_gaps[at] and at not in fills)
        keep_mask(table, self._layer, self.positions, self._warning_threshold)
        apply_changes(table, self._layer, {at: [_filling(each)] for at, each in fills.items()})

    @storable
    def from_donors(self, values: Any, variables: list[Variable], count: int) -> Fills:
        if not variables:
            return {}
        points = self.space.points(self.values)
        donors = Donors(points, points if values is self.values else self.space.points(values), count)
        return dict(self._lent(values, variables, donors))

    def _lent(
        self, values: Any, variables: list[Variable], donors: Donors
    ) -> Iterator[tuple[int, np.ndarray]]:
        is_own = values is self.values
        lending = self.values.tocsc() if issparse(self.values) else self.values
        asking = lending if is_own else values.tocsc() if issparse(values) else values
        for variable in variables:
            offered = variable.cells(lending)
            rows = np.flatnonzero(np.isnan(offered if is_own else variable.cells(asking)))
            votes = offered[donors.of(rows, ~np.isnan(offered))]
            chosen = average(votes) if variable.is_numeric else most_frequent(votes)
            if len(variable.positions) == 1:
                yield variable.positions[0], chosen
                continue
            for number, (at, cells) in enumerate(
                zip(variable.positions, read_columns(asking, variable.positions), strict=True), 1
            ):
                yield at, (chosen == number)[np.isnan(cells[rows])]


@storable
class ChainedFill:
    """Fills numbers and two-valued categories by a chain, and other categories by their neighbours' vote."""

    def __init__(self, reference: Reference, chain: Chain, start: str) -> None:
        self._reference, self._chain = reference, chain
        singles = [each for each in reference.variables if len(each.positions) == 1]
        self._levels = {
            each.positions[0]: np.unique(cells[~np.isnan(cells)])
            for each in singles
            if not each.is_numeric
            for cells in [each.cells(reference.values)]
        }
        self._targets = [
            each.positions[0] for each in singles if len(self._levels.get(each.positions[0], ())) <= 2
        ]
        positions = np.union1d(self._targets, reference.space.predictors).astype(int)
        self._positions = positions[~reference.is_empty[positions]]
        self._given = self._by_feature(reference.values)
        self._typical = (np.nanmean if start == "mean" else np.nanmedian)(self._given, axis=1, keepdims=True)
        self._completed = self._run(self._given, np.empty((len(self._given), 0)))

    def _by_feature(self, values: Any) -> np.ndarray:
        return np.array(list(read_columns(values, self._positions))).reshape(
            len(self._positions), values.shape[0]
        )

    def _run(self, given: np.ndarray, lent: np.ndarray) -> np.ndarray:
        """Complete the given rows. If completed reference rows are `lent`, only those are learnt from."""
        is_missing = np.isnan(given)
        is_asked = is_missing & np.isin(self._positions, self._targets)[:, None]
        is_known = (
            np.hstack([~np.isnan(self._given), np.zeros_like(is_missing)]) if lent.size else ~is_missing
        )
        start = np.hstack([lent, np.where(is_missing, self._typical, given)])
        is_asked = np.hstack([np.zeros(lent.shape, bool), is_asked])
        return self._chain.complete(start, is_known, is_asked)[:, lent.shape[1] :]

    def __call__(self, values: Any, variables: list[Variable]) -> Fills:
        given = self._by_feature(values)
        is_own = np.array_equal(given, self._given, equal_nan=True)
        completed = self._completed if is_own else self._run(given, self._completed)
        others = [each for each in variables if each.positions[0] not in self._targets]
        fills = self._reference.from_donors(values, others, count=15)
        for at, before, after in zip(self._positions, given, completed, strict=True):
            if at in self._targets:
                fills[at] = after[np.isnan(before)]
                if (levels := self._levels.get(at)) is not None:
                    fills[at] = np.where(fills[at] > levels.mean(), levels[-1], levels[0])
        return fills


def _loaded(adata: AnnData, layer: str | None) -> tuple[Any, dict[int, list[str]]]:
    values, labels = coded_matrix(adata, layer)
    if is_on_disk(values):
        raise InputError("This imputer needs the matrix in memory. Use copy=True, or sq.pp.simple_impute.")
    values = long_form(values)
    if np.isinf(values.data if issparse(values) else values).any():
        refuse_infinite(adata.var_names[np.isinf(dense(values)).any(axis=0)])
    return values, labels


def _working_order(adata: AnnData, keys: np.ndarray) -> np.ndarray:
    """Of the rows with these hashes, of which a table over time has several to each of its own."""
    times = len(keys) // max(adata.n_obs, 1)
    order = (canonical_order(adata).positions[:, None] * times + np.arange(times)).ravel()
    # The hashes are at hand, so even a bare array need not go by position.
    return order[np.argsort(keys[order], kind="stable")] if has_only_positions(adata) else order


def _filling(fills: np.ndarray) -> Change:
    def change(cells: np.ndarray) -> np.ndarray:
        cells[np.isnan(cells)] = fills
        return cells

    return change
