"""The components of `sq.tl.ncp`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from analytics.data import require_result
from analytics.data.groups import row_groups
from analytics.pl import canvas
from analytics.pl.canvas import Save
from analytics.tl.temporal_factors import timed_values

if TYPE_CHECKING:
    from anndata import AnnData


@canvas.styled
def ncp(
    adata: AnnData, *, key: str = "ncp", n_top: int = 12, show: bool | None = None, save: Save = None
) -> Any:
    """A row for each component: its course over time, its leading features, and the rows' weights."""
    courses = require_result(adata.uns, key, "sq.tl.ncp")["temporal_factors"].T
    height = max(canvas.rows_height(min(n_top, adata.n_vars), 0.15), 2)
    panels = canvas.new_panels(3 * len(courses), 3, 3.8, height)
    for at, course in enumerate(courses):
        over_time, by_feature, by_row = panels[3 * at : 3 * at + 3]
        over_time.plot(course, color=canvas.BLUE)
        over_time.set(title=f"Component {at + 1}", xlabel="Time", ylim=(0, 1.05))
        loadings = adata.varm[f"{key}_loadings"][:, at]
        leading = np.argsort(-loadings, kind="stable")[:n_top]
        names = [canvas.shorten(name, 30) for name in adata.var_names[leading]]
        by_feature.barh(canvas.label_rows(by_feature, names), loadings[leading], color=canvas.BLUE)
        by_feature.set_xlabel("Loading")
        by_row.stairs(*np.histogram(adata.obsm[f"X_{key}"][:, at], 30), fill=True, color=canvas.BLUE)
        by_row.set(xlabel="Weight", ylabel="Rows")
    return canvas.finish_panels(panels, show, save)


@canvas.styled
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
    panels = canvas.new_panels(len(groups.categories), 2, 5.4, 2.6)
    for code, (axes, name) in enumerate(zip(panels, groups.categories, strict=True)):
        members = groups.codes == code
        component = weights[members].mean(axis=0).argmax()
        leading = np.argsort(-adata.varm[f"{key}_loadings"][:, component], kind="stable")[:n_top_diseases]
        for at, colour in zip(leading, canvas.palette(len(leading)), strict=True):
            label = canvas.shorten(adata.var_names[at], 28)
            axes.plot(values[members, at].mean(axis=0), color=colour, label=label)
        title = f"{canvas.shorten(name, 24)} (n = {members.sum():,}): component {component + 1}"
        axes.set(title=title, xlabel="Time", ylabel="Mean")
        canvas.legend_beside(axes)
    return canvas.finish_panels(panels, show, save)
