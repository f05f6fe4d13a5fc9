"""Correlations between features."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from analytics import pp
from analytics.pl import canvas
from analytics.pl.canvas import Save
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_WITH_VALUES = 16


@canvas.styled
def variable_correlations(
    adata: AnnData,
    *,
    max_cols: int = 50,
    show_values: bool = True,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **settings: Any,
) -> Axes:
    """A heat map of `sq.pp.variable_correlations(adata, **settings)`. Values are written below the diagonal.

    A star marks a significant one. Of more than `max_cols` features, the most strongly correlated are shown.
    """
    correlations, _, is_significant = pp.variable_correlations(adata, **settings)
    strongest = correlations.abs().mask(np.eye(len(correlations), dtype=bool)).max().fillna(0).to_numpy()
    shown = np.sort(np.argsort(-strongest, kind="stable")[:max_cols])
    label = f"{settings.get('method', 'pearson').title()} correlation"
    axes = draw_correlations(
        correlations.iloc[shown, shown], label, ax, is_significant.iloc[shown, shown], show_values
    )
    if title or len(shown) < len(correlations):
        axes.set_title(title or f"The {len(shown)} most correlated of {len(correlations):,} features")
    return canvas.finish(axes, show, save)


@canvas.styled
def variable_dependencies(
    adata: AnnData,
    *,
    abs_correlation_threshold: float = 0.3,
    only_significant: bool = True,
    max_pairs: int = 30,
    title: str | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
    **settings: Any,
) -> Axes:
    """The most strongly correlated pairs of `sq.pp.variable_correlations(adata, **settings)`, as bars."""
    correlations, _, is_significant = pp.variable_correlations(adata, **settings)
    is_shown = (correlations.abs() >= abs_correlation_threshold) & (is_significant | (not only_significant))
    ones, others = np.nonzero(np.triu(is_shown, 1))
    if not len(ones):
        raise InputError("No pair is correlated that strongly. Lower abs_correlation_threshold.")
    names = np.array([canvas.shorten(name, 25) for name in correlations], object)
    pairs = pd.Series(correlations.to_numpy()[ones, others], names[ones] + " and " + names[others])
    pairs = pairs.sort_values(key=abs, ascending=False, kind="stable").iloc[:max_pairs]
    axes = canvas.new_axes(ax, height=canvas.rows_height(len(pairs)))
    axes.barh(canvas.label_rows(axes, pairs.index), pairs, color=np.where(pairs > 0, canvas.RED, canvas.BLUE))
    axes.axvline(0, color=canvas.INK, linewidth=0.8)
    axes.set(xlim=(-1, 1), xlabel=f"{settings.get('method', 'pearson').title()} correlation", title=title)
    return canvas.finish(axes, show, save)


def draw_correlations(
    correlations: pd.DataFrame,
    label: str,
    ax: Axes | None,
    starred: pd.DataFrame | None = None,
    show_values: bool = True,
) -> Axes:
    count = len(correlations)
    has_values = show_values and count <= _MOST_WITH_VALUES
    labels = [canvas.shorten(name, 36) for name in correlations]
    side = max(count * (0.42 if has_values else 0.17), 2.5) + 0.07 * max(map(len, labels)) + 0.3
    axes = canvas.new_axes(ax, side + 1.1, side)
    shades = colormaps[canvas.DIVERGING].with_extremes(bad=canvas.GREY)
    image = axes.imshow(correlations, shades, vmin=-1, vmax=1)
    axes.figure.colorbar(image, ax=axes, label=label, shrink=0.6, ticks=[-1, 0, 1])
    axes.set_xticks(range(count), labels, rotation=90)
    axes.set_yticks(range(count), labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for (row, place), value in np.ndenumerate(correlations) if has_values else ():
        if row > place and not np.isnan(value):
            text = f"{value:.2f}" + "*" * (starred is not None and bool(starred.iat[row, place]))
            axes.text(
                place,
                row,
                text,
                ha="center",
                va="center",
                size=7,
                in_layout=False,
                color="white" if abs(value) > 0.6 else "black",
            )
    return axes
