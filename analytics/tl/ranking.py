"""The features that set each group apart."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from analytics.comparison.contrasts import Design
from analytics.comparison.features import FIELDS, Methods, Results, compare
from analytics.comparison.significance import DIVERGENCES, adjusted
from analytics.data import (
    CATEGORICAL,
    feature_types,
    patient_groups,
    record_step,
    require_among,
    require_between,
    unknown_name,
    var_positions,
    working_copy,
)
from analytics.data.checks import listed, refuse_infinite
from analytics.data.columns import PATIENT_KEY, as_floats, as_names, coded_matrix, require_flat
from analytics.data.features import SOURCE_KEY, inferred_type
from analytics.data.groups import group_codes, group_name, row_groups
from analytics.data.matrices import dense, in_memory
from analytics.data.patients import PatientKey
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

RANKING_KEY = "rank_features_groups"
RANKING_COLUMNS = ("names", *FIELDS[:2], "pvals_adj", *FIELDS[2:])
# Names, values, which are categorical, and which are text.
_Part = tuple[pd.Index, Any, np.ndarray, np.ndarray]


def rank_features_groups(
    adata: AnnData,
    groupby: str,
    *,
    groups: str | Iterable[str] = "all",
    reference: str = "rest",
    n_features: int | None = None,
    rankby_abs: bool = True,
    pts: bool = False,
    num_cols_method: str | None = None,
    cat_cols_method: str = "g-test",
    correction_method: str = "benjamini-hochberg",
    tie_correct: bool = True,
    layer: str | None = None,
    field_to_rank: str = "layer",
    columns_to_rank: Mapping[str, Iterable[str]] | str = "all",
    patient_key: PatientKey = None,
    key_added: str | None = RANKING_KEY,
    copy: bool = False,
) -> AnnData | None:
    """Test each feature for each group against the other rows, or against the group `reference`.

    Numbers get Welch's "t-test", "t-test_overestim_var" or "wilcoxon"; categories get `cat_cols_method`.
    Missing values are left out, and repeated visits of a patient widen the errors. p is corrected within each
    group. The strongest evidence comes first or, if not `rankby_abs`, the most raised feature.
    "logreg" orders by a joint model's coefficients, in `scores`; p is still that of each feature alone.
    `field_to_rank` is "layer", "obs" or "layer_and_obs", and `columns_to_rank` may list "var_names" and
    "obs_names".

    Writes `uns[key_added]` as scanpy does. `rank_features_groups_df` reads it as a table.
    """
    method = num_cols_method or "t-test"
    require_among("num_cols_method", method, ("t-test", "t-test_overestim_var", "wilcoxon", "logreg"))
    methods = Methods(method, cat_cols_method, tie_correct)
    require_among("cat_cols_method", cat_cols_method, DIVERGENCES)
    require_among("correction_method", correction_method, ("benjamini-hochberg", "bonferroni"))
    require_among("field_to_rank", field_to_rank, ("layer", "obs", "layer_and_obs"))
    require_between("n_features", 1 if n_features is None else n_features, 1)
    adata = working_copy(adata, copy)
    labels, patients = row_groups(adata, groupby, least=2), patient_groups(adata, patient_key)
    is_all = isinstance(groups, str) and groups == "all"
    baseline = None if reference == "rest" else group_codes(labels, reference)[0]
    chosen = [
        code for code in group_codes(labels, labels.categories if is_all else groups) if code != baseline
    ]
    parts = list(_parts(adata, field_to_rank, columns_to_rank, layer, [groupby, patient_key or PATIENT_KEY]))
    if not chosen or not parts:
        raise InputError("There is nothing to compare. Choose a group besides the reference, and a feature.")

    found = [_against(part, labels.codes, chosen, baseline, patients, methods) for part in parts]
    results = {field: np.hstack([each[field] for each in found]) for field in FIELDS}
    results["pvals_adj"] = np.array([adjusted(p, correction_method) for p in results["pvals"]])
    names = np.concatenate([part[0].to_numpy(object) for part in parts])
    results["names"] = np.broadcast_to(names, results["z"].shape)
    if method == "logreg":
        results["scores"] = _coefficients(parts, labels.codes, chosen, baseline)
    strength = results["scores" if method == "logreg" else "z"]
    strength = np.abs(strength) if rankby_abs else strength
    order = np.argsort(-strength.round(9), axis=1, kind="stable")[:, :n_features]

    params = {
        "groupby": groupby,
        "reference": group_name(reference),
        "method": methods.numeric,
        "categorical_method": cat_cols_method,
        "corr_method": correction_method,
        "tie_correct": tie_correct,
        "clustered_by_patient": patients is not None,
        "use_raw": False,
        "layer": layer,
    }
    titles = list(labels.categories[chosen])
    ranking: dict[str, Any] = {"params": params}
    for field in RANKING_COLUMNS:
        ranking[field] = np.rec.fromarrays(
            np.take_along_axis(results[field], order, 1),
            dtype=[(title, results[field].dtype) for title in titles],
        )
    if pts:
        ranking["pts"] = pd.DataFrame(results["shares"].T, names, titles)
        ranking["pts_rest"] = pd.DataFrame(results["shares_reference"].T, names, titles)
    adata.uns[key_added or RANKING_KEY] = ranking
    record_step(adata, RANKING_KEY, **params, groups=titles, key_added=key_added)
    return adata if copy else None


def _parts(
    adata: AnnData, field: str, columns: Any, layer: str | None, left_out: list[str]
) -> Iterator[_Part]:
    columns = {} if columns == "all" else columns
    if not isinstance(columns, Mapping) or set(columns) - {"var_names", "obs_names"}:
        raise InputError("columns_to_rank must be 'all', or a dict with 'var_names', 'obs_names' or both.")
    if field != "obs":
        values, labels = coded_matrix(adata, layer)
        require_flat(values)
        sources = adata.var.get(SOURCE_KEY, adata.var_names)
        at = var_positions(adata, columns.get("var_names"))
        at = at[~(adata.var_names.isin(left_out) | np.asarray(sources.isin(left_out)))[at]]
        is_text = np.isin(at, list(labels))
        is_category = (feature_types(adata, layer) == CATEGORICAL).to_numpy()[at] | is_text
        values = in_memory(values)
        values = values.tocsr() if issparse(values) else values
        if len(at):
            is_whole = np.array_equal(at, np.arange(adata.n_vars))
            yield adata.var_names[at], values if is_whole else values[:, at], is_category, is_text
    if field != "layer":
        names = [
            name for name in as_names(columns.get("obs_names", adata.obs.columns)) if name not in left_out
        ]
        if unknown := [name for name in names if name not in adata.obs]:
            raise unknown_name("obs column", unknown[0], adata.obs)
        if names:
            yield _obs_part(adata.obs[names])


def _obs_part(table: pd.DataFrame) -> _Part:
    if len(dates := table.select_dtypes(["datetime", "datetimetz", "timedelta"]).columns):
        raise InputError(
            f"{listed(dates)} holds times. Turn them into numbers, or choose with columns_to_rank."
        )
    is_text = np.array([not pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes])
    table = table.astype(dict.fromkeys(table.columns[is_text], "category"))
    values = np.column_stack([as_floats(table[name]) for name in table])
    return (
        table.columns,
        values,
        np.array([inferred_type(table[name]) == CATEGORICAL for name in table]),
        is_text,
    )


def _against(
    part: _Part,
    codes: np.ndarray,
    chosen: list[int],
    baseline: int | None,
    patients: np.ndarray | None,
    methods: Methods,
) -> Results:
    names, values, is_category, is_text = part
    infinite = values.indices[np.isinf(values.data)] if issparse(values) else np.isinf(values).any(axis=0)
    refuse_infinite(names[infinite].unique())

    def among(rows: np.ndarray, sides: np.ndarray) -> Results:
        design = Design(sides[rows], int(sides.max()) + 1, None if patients is None else patients[rows])
        return compare(values if rows.all() else values[rows], is_category, is_text, design, methods)

    if baseline is None:
        return {field: numbers[chosen] for field, numbers in among(codes >= 0, codes).items()}
    pairs = [among(np.isin(codes, [code, baseline]), (codes == baseline).astype(int)) for code in chosen]
    return {field: np.array([pair[field][0] for pair in pairs]) for field in FIELDS}


def _coefficients(
    parts: list[_Part], codes: np.ndarray, chosen: list[int], baseline: int | None
) -> np.ndarray:
    """Ridge logistic regression of each group on the standardised features. A gap counts as the mean."""
    from sklearn.linear_model import LogisticRegression

    is_text = np.concatenate([part[3] for part in parts])
    table = pd.DataFrame(np.hstack([dense(part[1]) for part in parts])[:, ~is_text])
    values = ((table - table.mean()) / table.std()).fillna(0).to_numpy()
    coefficients = np.full((len(chosen), len(is_text)), np.nan)
    for at, code in enumerate(chosen if values.size else ()):
        rows = codes >= 0 if baseline is None else np.isin(codes, [code, baseline])
        fit = LogisticRegression(max_iter=1000).fit(values[rows], codes[rows] == code)
        coefficients[at, ~is_text] = fit.coef_[0]
    return coefficients
