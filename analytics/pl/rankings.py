"""Ranked features."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analytics.data import require_among, require_result, unknown_name
from analytics.data.columns import Names, as_names
from analytics.data.features import text_labels
from analytics.pl.bars import bar_panels, largest
from analytics.pl.features import Features
from analytics.pl.forwarding import forwards_to
from analytics.pl.group_means import dotplot, matrixplot
from analytics.pl.heatmaps import heatmap, tracksplot
from analytics.pl.labels import readable
from analytics.pl.violins import stacked_violin, violin
from analytics.tl.ranking import RANKING_KEY
from analytics.tl.ranking_tables import rank_features_groups_df

if TYPE_CHECKING:
    from anndata import AnnData

_SIGNIFICANT = 0.05
_MOST_COLUMNS = 6


@forwards_to(bar_panels, "is_grey")
def rank_features_groups(
    adata: AnnData, groups: Names = None, n_features: int = 10, *, key: str = RANKING_KEY, **options: Any
) -> Any:
    """The best-ranked features of each group, by size of difference. Grey is a corrected p over 0.05."""
    table, params = rank_features_groups_df(adata, groups, key=key), adata.uns[key]["params"]
    effects, is_grey = {}, {}
    for group in adata.uns[key]["names"].dtype.names:
        best = table[table["group"] == group].dropna(subset="pvals").head(n_features)
        if len(best) or groups is None:
            title = f"{params['groupby']} {group} against {params['reference']}"
            # A flag that all of a group have, and no others, has an infinite standardised difference.
            sizes = best["effect_sizes"].replace([np.inf, -np.inf], [10, -10]).to_numpy()
            names = best["names"].where(best["means"].notna(), best["names"] + " (Cramér's V)")
            effects[title], is_grey[title] = pd.Series(sizes, names), best["pvals_adj"] > _SIGNIFICANT
    return bar_panels(
        effects or {"No features": pd.Series([], dtype=float)},
        "Standardised difference",
        is_grey=is_grey,
        **options,
    )


def _of_best_features(plot: Callable[..., Any], default_count: int) -> Callable[..., Any]:
    @forwards_to(plot)
    def draw(
        adata: AnnData,
        groups: Names = None,
        n_features: int = default_count,
        *,
        groupby: str | None = None,
        var_names: Features = None,
        min_logfoldchange: float | None = None,
        key: str = RANKING_KEY,
        **options: Any,
    ) -> Any:
        table = rank_features_groups_df(adata, groups, key=key, log2fc_min=min_logfoldchange)
        table = table.dropna(subset=["pvals", "means"])
        table = table[~table["names"].isin(adata.var_names[list(text_labels(adata))])]
        best, params = table.groupby("group", sort=False).head(n_features)["names"], adata.uns[key]["params"]
        names = list(best) if var_names is None else var_names
        return plot(adata, names, groupby or params["groupby"], **{"layer": params.get("layer"), **options})

    draw.__name__ = draw.__qualname__ = f"{RANKING_KEY}_{plot.__name__}"
    draw.__doc__ = f"`{plot.__name__}` of the `n_features` best-ranked numbers and flags of each of `groups`."
    return draw


rank_features_groups_dotplot = _of_best_features(dotplot, 3)
rank_features_groups_matrixplot = _of_best_features(matrixplot, 3)
rank_features_groups_heatmap = _of_best_features(heatmap, 3)
rank_features_groups_stacked_violin = _of_best_features(stacked_violin, 2)
rank_features_groups_tracksplot = _of_best_features(tracksplot, 2)
rank_features_groups_violin = _of_best_features(violin, 1)


@forwards_to(bar_panels, "is_grey")
def rank_features_supervised(
    adata: AnnData, key: str = "feature_importances", n_features: int = 10, **options: Any
) -> Any:
    """The most important features, under the model's held-out score."""
    importances = require_result(adata.var, key, "sq.tl.rank_features_supervised")
    fit = require_result(adata.uns, key, "sq.tl.rank_features_supervised")
    measure = "R²" if "r2" in fit["scores"] else "balanced accuracy"
    score = fit["scores"].get("r2", fit["scores"].get("balanced_accuracy"))
    title = f"{readable(fit['params']['predicted_feature'])}: held-out {measure} {score:.2f}"
    return bar_panels({title: largest(importances, n_features)}, "Importance", **options)


@forwards_to(bar_panels, "is_grey")
def ranking(adata: AnnData, attr: str, keys: Names, *, n_points: int = 30, **options: Any) -> Any:
    """The largest scores, of either sign, in columns of "var" or "obs" or in arrays of "varm" or "obsm"."""
    require_among("attr", attr, ("var", "obs", "varm", "obsm"))
    slot, names, panels = getattr(adata, attr), getattr(adata, f"{attr[:3]}_names"), {}
    for key in as_names(keys):
        if key not in slot:
            raise unknown_name(f"score in {attr}", key, slot)
        table = pd.DataFrame(np.asarray(slot[key], float), names).iloc[:, :_MOST_COLUMNS]
        for at, (_, scores) in enumerate(table.items(), 1):
            panels[f"{key} {at}" if table.shape[1] > 1 else key] = largest(scores, n_points)
    return bar_panels(panels, "Score", **options)
