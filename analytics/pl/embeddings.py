"""Rows as points on an embedding, or on two of their own columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from analytics.data import frame, require_numeric, require_result
from analytics.data.columns import Names, as_floats
from analytics.data.groups import group_codes, row_groups
from analytics.data.results import plane
from analytics.pl.canvas import Save, chosen_look, finish_panels, new_panels, styled
from analytics.pl.features import described
from analytics.pl.forwarding import forwards_to
from analytics.pl.labels import wrap
from analytics.pl.points import coloured_panels, draw_values
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_AXIS_NAMES = {
    "pca": "PC",
    "famd": "Factor",
    "umap": "UMAP",
    "tsne": "t-SNE",
    "diffmap": "Diffusion component",
}


def label_map(axes: Axes, adata: AnnData, basis: str, numbers: Sequence[int] = (1, 2)) -> None:
    basis = basis.removeprefix("X_")
    labels = [
        f"{_AXIS_NAMES.get(basis, 'Layout' if basis.startswith('draw_graph') else basis)} {number}"
        for number in numbers
    ]
    if (shares := adata.uns.get(basis, {}).get("variance_ratio")) is not None:
        labels = [f"{label} ({shares[at - 1]:.1%})" for label, at in zip(labels, numbers, strict=True)]
    axes.set(xticks=[], yticks=[], xlabel=labels[0], ylabel=labels[1])


@styled
@forwards_to(coloured_panels)
def embedding(
    adata: AnnData,
    basis: str,
    color: Names = None,
    *,
    components: str | Sequence[int] | None = None,
    show: bool | None = None,
    save: Save = None,
    **look: Any,
) -> Any:
    """Any embedding in `obsm`, with a panel for each feature or column of `obs` in `color`. Grey is no value.

    `groups` names those to colour. `legend_loc` is "right margin", "on data" or None.
    """
    points, numbers = plane(adata, basis, components)
    panels = coloured_panels(adata, points, color, **look)
    for axes in panels:
        label_map(axes, adata, basis, numbers)
    return finish_panels(panels, show, save)


@forwards_to(embedding)
def pca(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The principal components. See `embedding`."""
    return embedding(adata, "pca", color, **options)


@forwards_to(embedding)
def famd(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The factors of mixed data. See `embedding`."""
    return embedding(adata, "famd", color, **options)


@forwards_to(embedding)
def umap(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The UMAP. See `embedding`."""
    return embedding(adata, "umap", color, **options)


@forwards_to(embedding)
def tsne(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The t-SNE map. See `embedding`."""
    return embedding(adata, "tsne", color, **options)


@forwards_to(embedding)
def diffmap(adata: AnnData, color: Names = None, **options: Any) -> Any:
    """The diffusion map. See `embedding`."""
    return embedding(adata, "diffmap", color, **options)


@forwards_to(embedding)
def draw_graph(adata: AnnData, color: Names = None, *, layout: str | None = None, **options: Any) -> Any:
    """The drawing of the graph, by default the latest. See `embedding`."""
    layout = layout or require_result(adata.uns, "draw_graph", "sq.tl.draw_graph")["params"]["layout"]
    return embedding(adata, f"draw_graph_{layout}", color, **options)


@styled
@forwards_to(coloured_panels)
def scatter(
    adata: AnnData,
    x: str | None = None,
    y: str | None = None,
    color: Names = None,
    *,
    basis: str | None = None,
    show: bool | None = None,
    save: Save = None,
    **look: Any,
) -> Any:
    """One feature or column of `obs` against another, or the embedding `basis`. See `embedding`."""
    if basis:
        return embedding(adata, basis, color, show=show, save=save, **chosen_look(), **look)
    if not (x and y):
        raise InputError("Name the columns x= and y=, or an embedding as basis=.")
    table = frame(adata, [x, y], look.get("layer"))
    require_numeric(table)
    panels = coloured_panels(
        adata, np.column_stack([as_floats(table[x]), as_floats(table[y])]), color, **look
    )
    for axes in panels:
        axes.set(
            xlabel=wrap(described(adata, x, look.get("layer"))),
            ylabel=wrap(described(adata, y, look.get("layer"))),
        )
    return finish_panels(panels, show, save)


@styled
def embedding_density(
    adata: AnnData,
    basis: str = "umap",
    *,
    key: str | None = None,
    groupby: str | None = None,
    group: Names = None,
    ncols: int = 3,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Any:
    """The density of each group, over the other rows in grey."""
    key = key or f"{basis}_density" + (f"_{groupby}" if groupby else "")
    params = require_result(adata.uns, f"{key}_params", "sq.tl.embedding_density")
    points, numbers = plane(adata, basis, list(params["components"]))
    density, shown = adata.obs[key].to_numpy(), {}
    if covariate := params.get("covariate"):
        groups = row_groups(adata, covariate)
        for code in group_codes(groups, groups.categories if group in (None, "all") else group):
            shown[f"{covariate}: {groups.categories[code]}"] = np.where(groups.codes == code, density, np.nan)
    panels = new_panels(len(shown) or 1, ncols, ax=ax)
    for axes, (title, values) in zip(panels, (shown or {"Density": density}).items(), strict=True):
        draw_values(axes, points, values, cmap="YlOrRd", vmin=0, vmax=1)
        label_map(axes, adata, basis, numbers)
        axes.set_title(wrap(title))
    return finish_panels(panels, show, save)
