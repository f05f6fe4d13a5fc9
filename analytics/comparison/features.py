"""Chooses the test for each feature, and gathers the results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from analytics.comparison.contrasts import Contrast, Design, contrast, level_contrast, ranked
from analytics.comparison.significance import DIVERGENCES, Test, independence, rank_sum, welch
from analytics.data import dense

FIELDS = (
    "scores", "pvals", "logfoldchanges", "z", "effect_sizes", "means", "means_reference",
    "counts", "counts_reference", "shares", "shares_reference",
)  # fmt: skip
_BLOCK_CELLS = 1_000_000

# For each of FIELDS, an array of groups by features.
Results = dict[str, np.ndarray]


@dataclass(frozen=True)
class Methods:
    numeric: str
    categorical: str
    tie_correct: bool


def compare(
    values: Any, is_category: np.ndarray, is_text: np.ndarray, design: Design, methods: Methods
) -> Results:
    """Test every column for each group against the rest. What cannot be tested is NaN."""
    shape = design.by_group.shape[0], values.shape[1]
    results = {field: np.full(shape, np.nan) for field in FIELDS}

    def keep(positions: Any, found: Results) -> None:
        for field, numbers in found.items():
            results[field][:, positions] = numbers

    with np.errstate(divide="ignore", invalid="ignore"):
        for positions, block in _column_blocks(values):
            is_flag = is_category[positions] & ~is_text[positions] & _is_flag(block)
            if (is_number := ~is_category[positions]).any():
                keep(positions[is_number], _numbers(_columns(block, is_number), design, methods))
            if is_flag.any():
                keep(
                    positions[is_flag],
                    of_flags(contrast(_columns(block, is_flag), design), methods.categorical),
                )
            for at in np.flatnonzero(~is_number & ~is_flag):
                keep(positions[[at]], _levels(dense(block[:, [at]])[:, 0], design, methods))
    return results


def _column_blocks(values: Any) -> Iterator[tuple[np.ndarray, Any]]:
    """Columns as float64: the sparse ones with zeros and no gap together, and others in dense blocks."""
    remaining = np.arange(values.shape[1])
    if issparse(values):
        values = csr_array(values)
        gaps, stored = (
            np.bincount(each, minlength=values.shape[1])
            for each in (values.indices[np.isnan(values.data)], values.indices)
        )
        is_sparse = (gaps == 0) & (stored < values.shape[0])
        yield remaining[is_sparse], _columns(values, is_sparse).astype(float)
        remaining = remaining[~is_sparse]
        values = values.tocsc() if len(remaining) else values
    width = max(_BLOCK_CELLS // values.shape[0], 8)
    for left in range(0, len(remaining), width):
        positions = remaining[left : left + width]
        block = values[:, positions].toarray() if issparse(values) else values[:, left : left + width]
        yield positions, np.ascontiguousarray(block, float)


def _columns(block: Any, is_chosen: np.ndarray) -> Any:
    return block if is_chosen.all() else block[:, np.flatnonzero(is_chosen)]


def _is_flag(block: Any) -> np.ndarray:
    if issparse(block):
        return (
            np.bincount(block.indices[(block.data != 0) & (block.data != 1)], minlength=block.shape[1]) == 0
        )
    return ((block == 0) | (block == 1) | np.isnan(block)).all(axis=0)


def _numbers(block: Any, design: Design, methods: Methods) -> Results:
    found = contrast(block, design)
    if methods.numeric == "wilcoxon":
        test = rank_sum(contrast(ranked(block), design), methods.tie_correct)
    else:
        test = welch(found, overestimate=methods.numeric == "t-test_overestim_var")
    results = described(found, test)
    # A ratio of means says nothing about a feature that can be negative, such as a scaled one.
    results["logfoldchanges"][:, np.ravel((block < 0).sum(axis=0)) > 0] = np.nan
    return results


def of_flags(found: Contrast, method: str) -> Results:
    table = np.array([[side.nonzero, side.count - side.nonzero] for side in (found.group, found.rest)])
    test = independence(table, found.design_effect, DIVERGENCES[method])
    return described(found, Test(test.statistic, test.p, test.z * np.sign(found.difference)))


def _levels(cells: np.ndarray, design: Design, methods: Methods) -> Results:
    """One feature with named levels. It has no direction and no mean, and its effect size is Cramér's V."""
    codes, levels = pd.factorize(cells)
    if len(levels) < 2:
        return {}
    found = level_contrast(codes, len(levels), design)
    table = np.array([found.group.nonzero.T, found.rest.nonzero.T])[..., None]
    shares = found.group.nonzero.sum(axis=0) / (codes >= 0).sum()
    design_effect = (found.design_effect @ (1 - shares) / (len(levels) - 1))[:, None]
    test = independence(table, design_effect, DIVERGENCES[methods.categorical])
    pearson = independence(table, np.ones(1), DIVERGENCES["chi-square"]).statistic
    tested = {field: numbers[:, :1] for field, numbers in _tested(found, test).items()}
    return {**tested, "effect_sizes": np.sqrt(pearson / (codes >= 0).sum())}


def _tested(found: Contrast, test: Test) -> Results:
    is_enough = (found.group.patients >= 2) & (found.rest.patients >= 2)
    outcome = {"scores": test.statistic, "pvals": test.p, "z": test.z}
    return {
        **{field: np.where(is_enough, numbers, np.nan) for field, numbers in outcome.items()},
        "counts": found.group.count,
        "counts_reference": found.rest.count,
    }


def described(found: Contrast, test: Test) -> Results:
    group, rest = found.group, found.rest
    inside, outside = (np.where(side.nonzero > 0, side.mean, 0 / side.count) for side in (group, rest))
    return {
        **_tested(found, test),
        "logfoldchanges": np.log2(inside / outside),
        "effect_sizes": found.standardized_difference if test.effect is None else test.effect,
        "means": inside,
        "means_reference": outside,
        "shares": group.nonzero / group.count,
        "shares_reference": rest.nonzero / rest.count,
    }
