"""The components of `sq.tl.ncp`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import require_result
from analytics.data.groups import row_groups
from analytics.pl.bars import draw_bars
from analytics.pl.canvas import Save, finish_panels, new_panels, styled
from analytics.pl.colours import BLUE, distinct_colours
from analytics.pl.labels import legend_beside, rows_height, shorten
from analytics.tl.temporal_factors import timed_values

if TYPE_CHECKING:
    from anndata import AnnData


@styled
def ncp(
    adata: AnnData, *, key: str = "ncp", n_top: int = 12, show: bool | None = None, save: Save = None
) -> Any:
    """A row for each component: its course over time, its leading features, and the rows' weights."""
    courses = require_result(adata.uns, key, "sq.tl.ncp")["temporal_factors"].T
    height = max(rows_height(min(n_top, adata.n_vars), 0.15), 2)
    panels = new_panels(3 * len(courses), 3, 3.8, height)
    for at, course in enumerate(courses):
        over_time, by_feature, by_row = panels[3 * at : 3 * at + 3]
        over_time.plot(course, color=BLUE)
        over_time.set(title=f"Component {at + 1}", xlabel="Time", ylim=(0, 1.05))
        over_time.locator_params(axis="x", integer=True)
        loadings = adata.varm[f"{key}_loadings"][:, at]
        leading = np.argsort(-loadings, kind="stable")[:n_top]
        names = [shorten(name, 30) for name in adata.var_names[leading]]
        draw_bars(by_feature, names, loadings[leading], BLUE)
        by_feature.set_xlabel("Loading")
        by_row.stairs(*np.histogram(adata.obsm[f"X_{key}"][:, at], 30), fill=True, color=BLUE)
        by_row.set(xlabel="Weight", ylabel="Rows")
    return finish_panels(panels, show, save)


@styled
def ncp_cluster_trajectories(
    adata: AnnData,
    *,
    layer: str,
    cluster_key: str,
    key: str = "ncp",
    n_top_diseases: int = 5,
    sigmoid_transform: bool = False,
    show: bool | None = None,
    save: Save = None,
) -> Any:
    """For each group, the mean course of the leading features of the component that weighs most in it."""
    weights, groups = require_result(adata.obsm, f"X_{key}", "sq.tl.ncp"), row_groups(adata, cluster_key)
    values = timed_values(adata, layer, sigmoid_transform)
    panels = new_panels(len(groups.categories), 2, 5.4, 2.6)
    for code, (axes, name) in enumerate(zip(panels, groups.categories, strict=True)):
        members = groups.codes == code
        component = weights[members].mean(axis=0).argmax()
        leading = np.argsort(-adata.varm[f"{key}_loadings"][:, component], kind="stable")[:n_top_diseases]
        for at, colour in zip(leading, distinct_colours(len(leading)), strict=True):
            label = shorten(adata.var_names[at], 28)
            axes.plot(values[members, at].mean(axis=0), color=colour, label=label)
        title = f"{shorten(name, 24)} (n = {members.sum():,}): component {component + 1}"
        axes.set(title=title, xlabel="Time", ylabel="Mean")
        axes.locator_params(axis="x", integer=True)
        legend_beside(axes)
    return finish_panels(panels, show, save)
