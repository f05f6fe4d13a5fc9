"""Draws the tree of a hierarchical clustering."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from analytics.pl.colours import INK


def draw_tree(axes: Axes, linkage: np.ndarray, root: str) -> np.ndarray:
    """Draw SciPy's `linkage` with its root on this side and its leaves at 0, 1, ..., and return their order.

    SciPy's own drawing recurses, and equal rows make a tree too deep for that.
    """
    from scipy.cluster.hierarchy import leaves_list

    order, is_sideways = leaves_list(linkage), root in ("left", "right")
    nodes, lines = [(float(place), 0.0) for place in order.argsort()], []
    for one, other, height, _ in linkage:
        left, right = nodes[int(one)], nodes[int(other)]
        lines.append([left, (left[0], height), (right[0], height), right])
        nodes.append(((left[0] + right[0]) / 2, height))
    segments = list(np.array(lines)[..., :: -1 if is_sideways else 1])
    axes.add_collection(LineCollection(segments, color=INK, linewidth=0.8), autolim=False)
    leaves, heights = (-0.5, len(order) - 0.5), (0, 1.02 * linkage[:, 2].max() or 1)
    heights = heights[::-1] if root in ("left", "bottom") else heights
    axes.set(xlim=heights if is_sideways else leaves, ylim=leaves[::-1] if is_sideways else heights)
    return order
