"""Names on axes and in legends, and the room that they need."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

LABEL_CHARACTERS = 56


def readable(name: object) -> str:
    return str(name).removeprefix("ehrapycat_")


def readable_term(term: str) -> str:
    """The term `C(ward)[T.east]` or `ward[T.east]` as `ward: east`, and a name without its `Q('...')`."""
    term = re.sub(r"\bC\((\w+)(?:, Treatment\(.*?\))?\)", r"\1", term)
    term = re.sub(r"\bQ\('(.*?)'\)", r"\1", term)
    return re.sub(r"\[T\.(.*?)(?:\.0)?\]", r": \1", term)


def shorten(label: object, characters: int = LABEL_CHARACTERS) -> str:
    """The label with its middle left out if it is too long. Related names tend to differ at the end."""
    text, tail = str(label), characters // 3
    return text if len(text) <= characters else f"{text[: characters - tail - 1]}…{text[-tail:]}"


def wrap(label: object, characters: int = 40) -> str:
    return textwrap.fill(shorten(label, 2 * characters), characters)


def rows_height(count: int, inches_per_row: float = 0.24) -> float:
    """The height of a figure with this many labelled rows."""
    return 1.1 + inches_per_row * count


def names_width(names: Iterable[object], characters: int = LABEL_CHARACTERS) -> float:
    """The inches that these names take beside a plot."""
    return 0.07 * max((len(shorten(name, characters)) for name in names), default=0)


def label_rows(axes: Axes, labels: Iterable[object], grid: bool = True) -> np.ndarray:
    """Lay out one labelled row per item, top to bottom, and return their positions."""
    texts = [shorten(label) for label in labels]
    positions = np.arange(len(texts))
    # Before the ticks are made, so that each need not be changed.
    axes.tick_params(axis="y", left=False, length=0)
    axes.set_yticks(positions, texts)
    axes.set_ylim(len(texts) - 0.4, -0.6)
    if grid:
        axes.grid(axis="x", color="#eeeeee")
    return positions


def slant_height(names: Iterable[object]) -> float:
    """The height that these names take below a plot."""
    return 0.045 * max((len(shorten(name, 28)) for name in names), default=0)


def label_groups(axes: Axes, groupby: str, names: pd.Index, positions: Any = None) -> None:
    labels = [shorten(name, 28) for name in names]
    slant: dict[str, Any] = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if max(map(len, labels)) > 3 else {}
    )
    axes.set_xticks(range(len(labels)) if positions is None else positions, labels, **slant)
    axes.set_xlabel(groupby)


def label_runs(axes: Axes, groupby: str, names: pd.Index, sizes: np.ndarray) -> None:
    """Lines between runs of stripes of these sizes, and each one's name below."""
    axes.vlines(np.cumsum(sizes)[:-1] - 0.5, *axes.get_ylim(), color="black", linewidth=0.8)
    label_groups(axes, groupby, names, np.cumsum(sizes) - (sizes + 1) / 2)


def plain_log_axis(axis: Any) -> None:
    """Label a logarithmic axis with ordinary numbers, as the style turns typeset powers off."""
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.set_minor_formatter(lambda value, _: "")


def legend_above(axes: Axes, ncols: int = 4) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=ncols, borderaxespad=0.1)
    if axes.get_title():
        axes.set_title(axes.get_title(), pad=22)


def legend_beside(axes: Axes, **options: Any) -> None:
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), **options)
