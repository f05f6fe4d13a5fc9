"""Imputers that predict a missing value from the rest of its row.

`var_names` are the features to fill; every feature but text helps to predict them. A category, be it text,
a code or a group of one-hot indicators, always gets one of its own values.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import dense, require_among, require_between
from analytics.data.columns import Names
from analytics.data.storing import storable
from analytics.pp.fitting import Transform, fitted_step
from analytics.pp.reference import ChainedFill, Fills, Reference, Variable

if TYPE_CHECKING:
    from anndata import AnnData


@fitted_step
def knn_impute(
    adata: AnnData,
    var_names: Names = None,
    *,
    n_neighbors: int = 5,
    layer: str | None = None,
    copy: bool = False,
    backend: str = "faiss",
    warning_threshold: float = 70,
) -> Transform:
    """Fill with the mean, or for a category the vote, of the nearest rows that have a value.

    "faiss" compares rows by the leading components of their standardised features, so units do not matter.
    "scikit-learn" is its `KNNImputer`, on the values as they are, and takes time with the square of the rows.
    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    require_among("backend", backend, ("faiss", "scikit-learn"))
    require_between("n_neighbors", n_neighbors, 1)
    reference = Reference(adata, var_names, layer, warning_threshold)
    fill = Reference.from_donors if backend == "faiss" else _by_scikit_learn
    return reference.transform(partial(fill, reference, count=n_neighbors))


@storable
def _by_scikit_learn(reference: Reference, values: Any, variables: list[Variable], count: int) -> Fills:
    from sklearn.impute import KNNImputer

    imputer = KNNImputer(n_neighbors=count, keep_empty_features=True)
    given = dense(values)[:, reference.usable]
    filled = imputer.fit(dense(reference.values)[:, reference.usable]).transform(given)
    numbers = [each.positions[0] for each in variables if each.is_numeric]
    places = np.searchsorted(reference.usable, numbers)
    fills = {at: filled[np.isnan(given[:, place]), place] for at, place in zip(numbers, places, strict=True)}
    return fills | reference.from_donors(values, [each for each in variables if not each.is_numeric], count)


@fitted_step
def miss_forest_impute(
    adata: AnnData,
    var_names: Names = None,
    *,
    num_initial_strategy: str = "mean",
    max_iter: int = 3,
    n_estimators: int = 100,
    random_state: int = 0,
    warning_threshold: float = 70,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """MissForest (Stekhoven and Buehlmann 2012): fill with a forest's prediction, `max_iter` times over.

    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    from analytics.pp.chains import Chain, forest_mean

    require_among("num_initial_strategy", num_initial_strategy, ("mean", "median"))
    require_between("max_iter", max_iter, 1)
    require_between("n_estimators", n_estimators, 1)
    reference = Reference(adata, var_names, layer, warning_threshold)
    chain = Chain(partial(forest_mean, tree_count=n_estimators), max_iter, random_state)
    return reference.transform(ChainedFill(reference, chain, num_initial_strategy))


@fitted_step
def mice_forest_impute(
    adata: AnnData,
    var_names: Names = None,
    *,
    warning_threshold: float = 70,
    random_state: int | None = 0,
    iterations: int = 5,
    n_estimators: int = 48,
    out_of_bag: bool = False,
    layer: str | None = None,
    copy: bool = False,
) -> Transform:
    """One draw of MICE, by forests and predictive mean matching: each gap gets a value that was observed.

    By default donors are matched on their in-sample predictions, as in ehrapy, which gives values close to
    the truth but too little spread. For multiple imputation, give `out_of_bag=True` and several seeds.
    Changes `X` or `layer`, and marks the gaps in `layers["missing_data_mask"]`.
    """
    from analytics.pp.chains import Chain, mean_matching

    require_between("iterations", iterations, 1)
    require_between("n_estimators", n_estimators, 1)
    reference = Reference(adata, var_names, layer, warning_threshold)
    predict = partial(mean_matching, tree_count=n_estimators, out_of_bag=out_of_bag)
    chain = Chain(predict, iterations, random_state or 0)
    return reference.transform(ChainedFill(reference, chain, "mean"))
