"""Where values are missing. Each shows at most `max_cols` features: those missing most often.

`filter="top"` takes the fullest instead. With it, `max_percentage` is the least share of values that a
feature must have, and with "bottom" the most.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter

from analytics.data import dense, require_among, var_positions
from analytics.data.columns import Names, coded_matrix
from analytics.data.columnwise import long_form
from analytics.pl.bars import draw_bars
from analytics.pl.canvas import Save, finish, new_axes, styled
from analytics.pl.colours import INK, RED, draw_cells
from analytics.pl.correlations import draw_correlations
from analytics.pl.forwarding import forwards_to
from analytics.pl.labels import label_rows, names_width, readable, rows_height
from analytics.pl.trees import draw_tree
from analytics.pp.missingness import missing_cells, missing_counts
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_STRIPES = 800


def _gaps(
    adata: AnnData,
    only_partial: bool = False,
    spread: bool = False,
    *,
    var_names: Names = None,
    filter: str | None = None,
    max_cols: int = 50,
    max_percentage: float = 0,
    layer: str | None = None,
) -> tuple[pd.DataFrame, str]:
    """Where the features to show are missing, and a title that says if others were left out."""
    require_among("filter", filter, (None, "top", "bottom"))
    mask, positions = long_form(missing_cells(coded_matrix(adata, layer)[0])), var_positions(adata, var_names)
    counts, direction = missing_counts(mask, 0), 1 if filter == "top" else -1
    if filter and max_percentage:
        positions = positions[direction * (1 - counts[positions] / mask.shape[0] - max_percentage) >= 0]
        if not len(positions):
            raise InputError(
                "No feature passes the filter. max_percentage is the share present, from 0 to 1."
            )
    if only_partial:
        positions = positions[(counts[positions] > 0) & (counts[positions] < mask.shape[0])]
        if len(positions) < 2:
            raise InputError("This plot needs two features that are missing in some rows but not in all.")
    shown, title = positions[np.argsort(direction * counts[positions], kind="stable")], ""
    if 0 < max_cols < len(shown) and spread and not filter:
        title = f"{max_cols} of {len(shown):,} features, from most to least often missing"
        shown = shown[np.linspace(0, len(shown) - 1, max_cols).round().astype(int)]
    elif 0 < max_cols < len(shown):
        title = (
            f"The {max_cols} of {len(shown):,} features missing {'least' if direction > 0 else 'most'} often"
        )
        shown = shown[:max_cols]
    return pd.DataFrame(dense(mask[:, shown]), columns=adata.var_names[shown].map(readable)), title


@styled
@forwards_to(_gaps)
def missing_values_matrix(
    adata: AnnData,
    *,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **selection: Any,
) -> Axes:
    """Each feature's gaps along the rows. In a long table, a stripe is the share missing in a run of rows.

    Of more than `max_cols` features, an even spread is shown, since the emptiest alone have no pattern.
    """
    mask, title = _gaps(adata, spread=True, **selection)
    stripes = mask.groupby(np.arange(len(mask)) * _MOST_STRIPES // max(len(mask), _MOST_STRIPES)).mean()
    axes = new_axes(ax, 7.4 + names_width(mask), rows_height(mask.shape[1], 0.2))
    shades = LinearSegmentedColormap.from_list("missing", ["#eef1f5", RED])
    extent = (0, len(mask), mask.shape[1] - 0.5, -0.5)
    draw_cells(axes, stripes.T, "Share missing", shades, vmin=0, vmax=1, extent=extent)
    label_rows(axes, mask, grid=False)
    axes.set_xlabel("Row")
    axes.set_title(title, loc="right")
    return finish(axes, show, save)


@styled
@forwards_to(_gaps)
def missing_values_barplot(
    adata: AnnData,
    *,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **selection: Any,
) -> Axes:
    """The share of each feature's values that is missing."""
    mask, title = _gaps(adata, **selection)
    shares = mask.mean()
    axes = new_axes(ax, 4.6 + names_width(mask), rows_height(len(shares), 0.2))
    draw_bars(axes, shares.index, shares, RED)
    for row, share in enumerate(shares):
        axes.text(share, row, f" {share:.1%}", va="center", color=INK, fontsize=8, in_layout=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1.12), xlabel=f"Missing, of {len(mask):,} values")
    axes.set_title(title, loc="right")
    return finish(axes, show, save)


@styled
@forwards_to(_gaps)
def missing_values_heatmap(
    adata: AnnData,
    *,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **selection: Any,
) -> Axes:
    """How strongly the absence of one feature goes with that of another."""
    mask, _ = _gaps(adata, only_partial=True, **selection)
    correlations = pd.DataFrame(np.corrcoef(mask.T), mask.columns, mask.columns)
    return finish(draw_correlations(correlations, "Correlation of being missing", ax), show, save)


@styled
@forwards_to(_gaps)
def missing_values_dendrogram(
    adata: AnnData,
    *,
    method: str = "average",
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **selection: Any,
) -> Axes:
    """Features joined by the share of rows in which only one of them is missing."""
    from scipy.cluster.hierarchy import linkage

    mask, title = _gaps(adata, only_partial=True, **selection)
    axes = new_axes(ax, 4.6 + names_width(mask), rows_height(mask.shape[1], 0.2))
    label_rows(axes, mask.columns[draw_tree(axes, linkage(mask.T, method, "hamming"), "right")])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel("Rows in which only one is missing")
    axes.set_title(title, loc="right")
    return finish(axes, show, save)
