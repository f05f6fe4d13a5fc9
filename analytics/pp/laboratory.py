"""Flags laboratory values: against a reference range, or against the rest of the cohort."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import (
    column,
    frame,
    numeric_matrix,
    record_step,
    require_among,
    require_numeric,
    var_positions,
    working_copy,
)
from analytics.data.alterations import REMEDY, altered_among, was_missing
from analytics.data.columns import Names, as_floats, coded_matrix, numeric_positions, require_flat
from analytics.data.columnwise import read_columns
from analytics.data.steps import storable_key
from analytics.distribution import sorted_quantiles
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Bound = float | str | None
_SEXES = {"female": ("f", "female", "woman", "8532"), "male": ("m", "male", "man", "8507")}
_NOT_LEVELS = ("count", "slope")
# The median absolute deviation of a normal distribution.
_MAD_PER_SD = 0.6745


def qc_lab_measurements(
    adata: AnnData,
    *,
    layer: str | None = None,
    var_names: Names = None,
    method: str = "iqr",
    score_type: str = "zscore",
    add_flag: bool = True,
    add_score: bool = True,
    groupby: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Write `obs["<feature>_outlier"]` and `obs["<feature>_score"]`, within each group if there are groups.

    An outlier is beyond 1.5 "iqr", the central 95% ("quantile"), 3 standard deviations ("zscore") or a
    "modified_zscore" of 3.5. The score is a "zscore", an "iqr_distance" from the median or a "percentile".
    """
    require_among("method", method, ("iqr", "quantile", "zscore", "modified_zscore"))
    require_among("score_type", score_type, ("zscore", "iqr_distance", "percentile"))
    adata = working_copy(adata, copy)
    positions, values = numeric_positions(adata, var_names, layer), coded_matrix(adata, layer)[0]
    require_flat(values)
    members: list[Any] = [slice(None)]
    if groupby is not None:
        groups, levels = pd.factorize(column(adata, groupby))
        members = [np.flatnonzero(groups == at) for at in range(len(levels))]
    added: dict[str, np.ndarray] = {}
    for name, cells in zip(adata.var_names[positions], read_columns(values, positions), strict=True):
        flags, scores = np.zeros(adata.n_obs, bool), np.full(adata.n_obs, np.nan)
        cells[np.isinf(cells)] = np.nan
        for rows in members:
            ordered = np.sort(own := cells[rows])
            if len(ordered := ordered[: np.searchsorted(ordered, np.nan)]) > 1:
                low, high = _fences(ordered, method)
                flags[rows], scores[rows] = (own < low) | (own > high), _scores(own, ordered, score_type)
        added |= {f"{name}_outlier": flags} if add_flag else {}
        added |= {f"{name}_score": scores} if add_score else {}
    _add_to_obs(adata, added)
    settings = {"var_names": var_names, "method": method, "score_type": score_type, "groupby": groupby}
    record_step(adata, "qc_lab_measurements", layer=layer, **settings)
    return adata if copy else None


def _fences(ordered: np.ndarray, method: str) -> tuple[float, float]:
    if method in ("iqr", "quantile"):
        low, high = sorted_quantiles(ordered, [0.25, 0.75] if method == "iqr" else [0.025, 0.975])
        reach = 1.5 * (high - low) * (method == "iqr")
        return low - reach, high + reach
    centre = ordered.mean() if method == "zscore" else np.median(ordered)
    reach = (
        3 * ordered.std() if method == "zscore" else 3.5 * np.median(np.abs(ordered - centre)) / _MAD_PER_SD
    )
    return centre - (reach or np.inf), centre + (reach or np.inf)


def _scores(values: np.ndarray, ordered: np.ndarray, score_type: str) -> np.ndarray:
    if score_type == "percentile":
        return 100 * pd.Series(values).rank(pct=True).to_numpy()
    if score_type == "zscore":
        return (values - ordered.mean()) / (ordered.std() if ordered[0] < ordered[-1] else np.nan)
    lower, median, upper = sorted_quantiles(ordered, [0.25, 0.5, 0.75])
    return (values - median) / ((upper - lower) or np.nan)


def qc_reference_ranges(
    adata: AnnData,
    ranges: Mapping[str, tuple[Bound, Bound]] | None = None,
    *,
    units: Mapping[str, str] | None = None,
    sex_key: str | None = None,
    layer: str | None = None,
) -> pd.DataFrame:
    """Write `obs["<feature>_range"]` as "low", "normal" or "high", and return the counts for each feature.

    `ranges` gives a feature's two bounds: numbers, or the names of columns with each record's own. Otherwise,
    and for records that have neither bound, a typical adult range is found by `var["concept_id"]` or by exact
    name. That needs a unit, from `units` or `var["unit"]`; the result's `source` says where there was none.
    `sex_key`, by default `obs["gender_concept_id"]`, narrows the ranges that differ by sex.
    An imputed value is not judged.
    """
    adata, ranges, units = working_copy(adata, copy=False), ranges or {}, units or {}
    var_positions(adata, [*ranges, *units])
    sex_key = sex_key or next((key for key in ["gender_concept_id"] if key in adata.obs), None)
    sexes = column(adata, sex_key).astype(str).str.lower().str.removesuffix(".0") if sex_key else None
    is_sex = {
        sex: np.zeros(adata.n_obs, bool) if sexes is None else sexes.isin(words).to_numpy()
        for sex, words in _SEXES.items()
    }
    with files(__package__).joinpath("reference_ranges.csv").open() as stream:
        typical = pd.read_csv(stream, dtype={"concept_ids": str}).fillna({"unit": ""}).to_dict("records")

    added, summary = {}, {}
    for name, feature in zip(
        map(str, adata.var_names), adata.var.assign(row=0).to_dict("records"), strict=True
    ):
        known = [each for each in typical if _is_about(each, name, feature)]
        if not known and name not in ranges:
            continue
        unit = units.get(name, feature.get("unit"))
        bounds = _typical_bounds(known, None if pd.isna(unit) else unit, is_sex)
        source = (
            "typical adult" if not np.isnan(bounds).all() else "no range in this unit; give units= or ranges="
        )
        if name in ranges:
            own = np.array([_bound(adata, each, layer) for each in ranges[name]])
            if (own[0] > own[1]).any():
                raise InputError(f"The range of {name!r} has its low bound above its high one.")
            bounds, source = np.where(np.isnan(own).all(axis=0), bounds, own), "given"
        if not np.isnan(bounds).all() and altered_among(adata, "rescaled", [name], layer):
            raise InputError(f"{name!r} has been rescaled, so its reference range does not apply. {REMEDY}")
        cells = next(read_columns(numeric_matrix(adata, [name], layer), [0]))
        # A value on a bound stays normal after a change of unit or of precision.
        slack = 1e-6 * np.abs(cells)
        codes = 1 - (cells + slack < bounds[0]) + (cells - slack > bounds[1])
        codes[np.isnan(cells) | was_missing(adata, name, layer) | np.isnan(bounds).all(axis=0)] = -1
        if not np.isnan(bounds).all():
            added[f"{name}_range"] = pd.Categorical.from_codes(codes, ["low", "normal", "high"], ordered=True)
        summary[name] = [source, *np.bincount(codes + 1, minlength=4)]
    _add_to_obs(adata, added)
    record_step(adata, "qc_reference_ranges", ranges=ranges, units=units, sex_key=sex_key, layer=layer)
    return pd.DataFrame(summary.values(), list(summary), ["source", "not_judged", "low", "normal", "high"])


def _is_about(entry: Mapping[Any, Any], name: str, feature: Mapping[Any, Any]) -> bool:
    if feature.get("statistic") in _NOT_LEVELS:
        return False
    if pd.notna(concept_id := feature.get("concept_id", np.nan)):
        return str(int(concept_id)) in entry["concept_ids"].split("|")
    return name.casefold() in entry["names"].casefold().split("|")


def _typical_bounds(entries: list[Any], unit: str | None, is_sex: Mapping[str, np.ndarray]) -> np.ndarray:
    """Each row's low and high bound in the feature's unit, or NaN."""
    from omop_adapter.units import conversion

    bounds = np.full((2, len(is_sex["male"])), np.nan)
    for entry in entries:
        if found := conversion(entry["unit"], unit):
            bounds[:] = [[entry["low"]], [entry["high"]]]
            for sex, rows in is_sex.items():
                if pd.notna(entry[f"{sex}_low"]):
                    bounds[:, rows] = [[entry[f"{sex}_low"]], [entry[f"{sex}_high"]]]
            return bounds * found[0] + found[1]
    return bounds


def _bound(adata: AnnData, bound: Bound, layer: str | None) -> np.ndarray:
    if isinstance(bound, str):
        require_numeric(own := frame(adata, bound, layer))
        return as_floats(own[bound])
    return np.full(adata.n_obs, np.nan if bound is None else float(bound))


def _add_to_obs(adata: AnnData, columns: Mapping[str, Any]) -> None:
    added = pd.DataFrame(
        {storable_key(name): cells for name, cells in columns.items()}, adata.obs_names, copy=False
    )
    adata.obs = pd.concat([adata.obs.drop(columns=added.columns, errors="ignore"), added], axis=1)
