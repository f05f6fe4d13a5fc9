"""What principal components and factors are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from analytics.data import require_between, require_result
from analytics.data.columns import Names, as_names
from analytics.pl.bars import bar_panels, largest
from analytics.pl.canvas import Save, finish, finish_panels, new_axes, new_panels, styled
from analytics.pl.colours import BLUE, RED
from analytics.pl.embeddings import pca
from analytics.pl.forwarding import forwards_to
from analytics.pl.labels import legend_above, names_width, plain_log_axis

if TYPE_CHECKING:
    from anndata import AnnData


@styled
def pca_variance_ratio(
    adata: AnnData,
    n_pcs: int = 30,
    *,
    log: bool = False,
    show: bool | None = None,
    save: Save = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of the variance in each component, and in all up to it."""
    shares = require_result(adata.uns, "pca", "sq.pp.pca")["variance_ratio"][:n_pcs]
    axes, numbers = new_axes(ax), np.arange(1, len(shares) + 1)
    axes.bar(numbers, shares, color=BLUE, log=log, label="each")
    axes.plot(numbers, np.cumsum(shares), ".-", color=RED, label="together")
    axes.set(xlabel="Principal component", ylabel="Share of variance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if log:
        plain_log_axis(axes.yaxis)
    else:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend_above(axes)
    return finish(axes, show, save)


@forwards_to(bar_panels, "is_grey")
def pca_loadings(
    adata: AnnData, components: str | Sequence[int] | None = None, *, n_features: int = 12, **options: Any
) -> Any:
    """The features with the largest loadings, of either sign, on components counted from 1."""
    loadings = pd.DataFrame(require_result(adata.varm, "PCs", "sq.pp.pca"), adata.var_names)
    return _loadings(loadings.rename(columns=lambda at: f"PC {at + 1}"), components, n_features, options)


@forwards_to(bar_panels, "is_grey")
def famd_loadings(
    adata: AnnData,
    components: str | Sequence[int] | None = None,
    *,
    n_features: int = 12,
    key: str = "famd",
    **options: Any,
) -> Any:
    """The numbers and levels with the largest loadings on factors counted from 1."""
    return _loadings(
        require_result(adata.uns, key, "sq.tl.famd")["loadings"], components, n_features, options
    )


@styled
def pca_overview(
    adata: AnnData,
    color: Names = None,
    *,
    components: str = "1,2",
    show: bool | None = None,
    save: Save = None,
) -> Any:
    """The rows on the first two of `components`, the shares of variance, and each component's loadings."""
    require_result(adata.uns, "pca", "sq.pp.pca")
    numbers, colours = components.split(","), [[name] for name in as_names(color)] or [[]]
    panels = new_panels(len(colours) + 1 + len(numbers), 2, 4.2 + names_width(adata.var_names, 40), 3.6)
    free = iter(panels)
    for name in colours:
        pca(adata, name, components=numbers[:2], ax=next(free))
    pca_variance_ratio(adata, ax=next(free))
    for number in numbers:
        pca_loadings(adata, number, ax=next(free))
    return finish_panels(panels, show, save)


def _loadings(loadings: pd.DataFrame, components: Any, count: int, options: dict[str, Any]) -> Any:
    given = components.split(",") if isinstance(components, str) else components
    numbers = [int(each) for each in np.atleast_1d(given or range(1, min(loadings.shape[1], 3) + 1))]
    for number in numbers:
        require_between("A component", number, 1, loadings.shape[1])
    columns = (loadings.iloc[:, number - 1] for number in numbers)
    return bar_panels({str(each.name): largest(each, count) for each in columns}, "Loading", **options)
