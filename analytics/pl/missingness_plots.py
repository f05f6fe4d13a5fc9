"""Where values are missing. Each shows at most `max_cols` features: those missing most often."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from analytics.data import dense, var_positions
from analytics.data.columns import Names, coded_matrix
from analytics.data.columnwise import long_form
from analytics.pl import canvas
from analytics.pl.canvas import Save
from analytics.pl.correlation_plots import draw_correlations
from analytics.pp.missingness import missing_cells, missing_counts
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_STRIPES = 800


@canvas.styled
def missing_values_matrix(
    adata: AnnData,
    *,
    var_names: Names = None,
    max_cols: int = 50,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """Each feature's gaps along the rows. In a long table, a stripe is the share missing in a run of rows.

    Of more than `max_cols` features, an even spread is shown, since the emptiest alone have no pattern.
    """
    mask, title = _gaps(adata, var_names, max_cols, layer, spread=True)
    stripes = mask.groupby(np.arange(len(mask)) * _MOST_STRIPES // max(len(mask), _MOST_STRIPES)).mean()
    axes = canvas.new_axes(ax, 8, canvas.rows_height(mask.shape[1], 0.2))
    shades = LinearSegmentedColormap.from_list("missing", ["#eef1f5", canvas.RED])
    extent = (0, len(mask), mask.shape[1] - 0.5, -0.5)
    image = axes.imshow(stripes.T, shades, aspect="auto", interpolation="none", vmin=0, vmax=1, extent=extent)
    axes.figure.colorbar(image, ax=axes, label="Missing", format=PercentFormatter(1), shrink=0.6)
    canvas.label_rows(axes, mask)
    axes.set(xlabel="Row", title=title)
    return canvas.finish(axes, show, save)


@canvas.styled
def missing_values_barplot(
    adata: AnnData,
    *,
    var_names: Names = None,
    max_cols: int = 50,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The share of each feature's values that is missing."""
    mask, title = _gaps(adata, var_names, max_cols, layer)
    shares = mask.mean()
    axes = canvas.new_axes(ax, height=canvas.rows_height(len(shares), 0.2))
    bars = axes.barh(canvas.label_rows(axes, shares.index), shares, color=canvas.RED)
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=2, color=canvas.INK, fontsize=8)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1.08), xlabel=f"Missing, of {len(mask):,} values", title=title)
    return canvas.finish(axes, show, save)


@canvas.styled
def missing_values_heatmap(
    adata: AnnData,
    *,
    var_names: Names = None,
    max_cols: int = 50,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """How strongly the absence of one feature goes with that of another."""
    mask, _ = _gaps(adata, var_names, max_cols, layer, only_partial=True)
    correlations = pd.DataFrame(np.corrcoef(mask.T), mask.columns, mask.columns)
    return canvas.finish(draw_correlations(correlations, "Correlation of being missing", ax), show, save)


@canvas.styled
def missing_values_dendrogram(
    adata: AnnData,
    *,
    var_names: Names = None,
    method: str = "average",
    max_cols: int = 50,
    layer: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """Features joined by the share of rows in which only one of them is missing."""
    from scipy.cluster.hierarchy import dendrogram, linkage

    mask, title = _gaps(adata, var_names, max_cols, layer, only_partial=True)
    tree = dendrogram(linkage(mask.T, method, "hamming"), no_plot=True)
    axes = canvas.new_axes(ax, height=canvas.rows_height(mask.shape[1], 0.2))
    # SciPy puts the leaves at 5, 15, 25 and so on.
    axes.plot(np.transpose(tree["dcoord"]), (np.transpose(tree["icoord"]) - 5) / 10, color=canvas.BLUE)
    canvas.label_rows(axes, mask.columns[tree["leaves"]])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Rows in which only one is missing", title=title)
    return canvas.finish(axes, show, save)


def _gaps(
    adata: AnnData,
    names: Names,
    most: int,
    layer: str | None,
    only_partial: bool = False,
    spread: bool = False,
) -> tuple[pd.DataFrame, str]:
    """Where the features to show are missing, and a title that says if others were left out."""
    mask, positions = long_form(missing_cells(coded_matrix(adata, layer)[0])), var_positions(adata, names)
    counts = missing_counts(mask, 0)
    if only_partial:
        positions = positions[(counts[positions] > 0) & (counts[positions] < mask.shape[0])]
        if len(positions) < 2:
            raise InputError("This plot needs two features that are missing in some rows but not in all.")
    shown, title = positions[np.argsort(-counts[positions], kind="stable")], ""
    if most and most < len(shown) and spread:
        title = f"{most} of {len(shown):,} features, from most to least often missing"
        shown = shown[np.linspace(0, len(shown) - 1, most).round().astype(int)]
    elif most and most < len(shown):
        title = f"The {most} of {len(shown):,} features missing most often"
        shown = shown[:most]
    return pd.DataFrame(dense(mask[:, shown]), columns=adata.var_names[shown]), title
