"""Judges laboratory values against their reference ranges."""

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
    require_numeric,
    var_positions,
    working_copy,
)
from analytics.data.alterations import ALTERATIONS, REMEDY, altered_among, was_missing
from analytics.data.columns import add_to_obs, as_floats
from analytics.data.columnwise import read_columns
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

Bound = float | str | None
_SEXES = {"female": ("f", "female", "woman", "8532"), "male": ("m", "male", "man", "8507")}
_SEX_KEY = "gender_concept_id"
_NOT_LEVELS = ("count", "slope")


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
    sex_key = sex_key or (_SEX_KEY if _SEX_KEY in adata.obs else None)
    sexes = column(adata, sex_key) if sex_key else pd.Series("", adata.obs_names)
    spelled = sexes.astype(str).str.lower().str.removesuffix(".0")
    is_sex = {sex: spelled.isin(words).to_numpy() for sex, words in _SEXES.items()}
    with files(__package__).joinpath("reference_ranges.csv").open() as stream:
        typical = pd.read_csv(stream, dtype={"concept_ids": str}).fillna({"unit": ""}).to_dict("records")

    added, summary = {}, {}
    for feature in adata.var.assign(var_name=adata.var_names.astype(str)).to_dict("records"):
        name = feature["var_name"]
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
        has_range = not np.isnan(bounds).all()
        for how in ALTERATIONS:
            if has_range and altered_among(adata, how, [name], layer):
                raise InputError(f"{name!r} has been {how}, so its reference range does not apply. {REMEDY}")
        cells = next(read_columns(numeric_matrix(adata, [name], layer), [0]))
        # A value on a bound stays normal after a change of unit or of precision.
        slack = 1e-6 * np.abs(cells)
        codes = 1 - (cells + slack < bounds[0]) + (cells - slack > bounds[1])
        codes[np.isnan(cells) | was_missing(adata, name, layer) | np.isnan(bounds).all(axis=0)] = -1
        if has_range:
            added[f"{name}_range"] = pd.Categorical.from_codes(codes, ["low", "normal", "high"], ordered=True)
        summary[name] = [source, *np.bincount(codes + 1, minlength=4)]
    add_to_obs(adata, added)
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
