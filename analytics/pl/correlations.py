"""Correlations between features."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics import pp
from analytics.pl.bars import draw_bars, largest
from analytics.pl.canvas import Save, finish, new_axes, styled
from analytics.pl.colours import BLUE, DIVERGING, INK, RED, draw_cells, write_in_cells
from analytics.pl.labels import names_width, rows_height, shorten
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_WITH_VALUES = 16


@styled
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
    return finish(axes, show, save)


@styled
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
    names = np.array([shorten(name, 25) for name in correlations], object)
    pairs = pd.Series(correlations.to_numpy()[ones, others], names[ones] + " and " + names[others])
    pairs = largest(pairs, max_pairs)
    axes = new_axes(ax, 4.6 + names_width(pairs.index), rows_height(len(pairs)))
    draw_bars(axes, pairs.index, pairs, np.where(pairs > 0, RED, BLUE))
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set(xlim=(-1, 1), xlabel=f"{settings.get('method', 'pearson').title()} correlation", title=title)
    return finish(axes, show, save)


def draw_correlations(
    correlations: pd.DataFrame, label: str, ax: Axes | None, is_starred: Any = False, show_values: bool = True
) -> Axes:
    count = len(correlations)
    has_values = show_values and count <= _MOST_WITH_VALUES
    labels = [shorten(name, 36) for name in correlations]
    side = max(count * (0.42 if has_values else 0.17), 2.5) + names_width(labels) + 0.3
    axes = new_axes(ax, side + 1.1, side)
    draw_cells(axes, correlations, label, DIVERGING, vmin=-1, vmax=1)
    axes.tick_params(left=False, bottom=False, length=0)
    axes.set_xticks(range(count), labels, rotation=90)
    axes.set_yticks(range(count), labels)
    axes.spines[:].set_visible(False)
    if has_values:
        write_in_cells(axes, np.where(np.tri(count, k=-1), correlations, np.nan), 1, is_starred)
    return axes
