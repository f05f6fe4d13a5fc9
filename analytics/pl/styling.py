"""The keywords of appearance that every plot takes, under ehrapy's, scanpy's and HoloViews' names."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import TwoSlopeNorm
from matplotlib.text import Text

from analytics.data.checks import listed
from analytics.pl.colours import UNKNOWN

Look = Mapping[str, Any]

_PIXELS_PER_INCH = 100
_OTHER_NAMES = {
    "color_map": "cmap",
    "font_size": "fontsize",
    "label_rotation": "rotation",
    "n_cols": "ncols",
    "n_genes": "n_features",
}
_SHARED = {
    "figsize", "width", "height", "title", "xlabel", "ylabel", "xlim", "ylim", "frameon", "fontsize",
    "legend_fontsize", "rotation", "cmap", "vmin", "vmax", "vcenter", "norm", "colorbar_title", "return_fig",
}  # fmt: skip
# These ask for what the plots do anyway: features as rows, room between panels, shares of variance.
_ALREADY_MET = {
    "swap_axes", "wspace", "hspace", "left_margin", "right_margin", "show_feature_labels", "multi_panel",
    "annotate_var_explained", "include_lowest", "categoricals", "as_heatmap", "overlay", "legend_subtitles",
}  # fmt: skip
_WITHOUT_EFFECT = {
    "add_outline", "arrows", "bg_dotsize", "cbar", "color", "color_palette", "density_norm", "dot_max",
    "dot_min", "edge_color", "edge_width_scale", "edges", "edges_color", "edges_width", "fg_dotsize",
    "fontoutline", "fontweight", "jitter", "label_position", "labels", "layout", "legend_fontoutline",
    "legend_fontweight", "legend_kwargs", "legend_labels", "legend_loc", "legend_subtitles_names", "log",
    "max_edge_width", "min_edge_width", "na_color", "na_in_legend", "ncols", "node_color", "node_padding",
    "node_size_power", "node_size_scale", "node_width", "num_categories", "orientation", "outline_color",
    "outline_width", "palette", "random_state", "remove_labels", "row_palette", "share_y", "show_pvalues",
    "size", "size_title", "smallest_dot", "sort", "sort_order", "sparkline", "split", "strip", "stripplot",
    "subfigure_title", "subplots_kwargs", "use_raw", "values_to_plot", "var_group_labels",
    "var_group_positions", "var_group_rotation", "width_ratios", "yticklabels", "yticks_labels",
}  # fmt: skip


def divide(keywords: Look, own: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that go to a plot with these parameters, and the look that is applied around it."""
    passed, look, ignored = {}, {}, []
    for given, value in keywords.items():
        name = given if given in own else _OTHER_NAMES.get(given, given)
        if name in own or name not in _SHARED | _ALREADY_MET | _WITHOUT_EFFECT:
            passed[name] = value
        elif name in _SHARED and value is not None:
            look[name] = value
        elif name in _WITHOUT_EFFECT and value is not None and value is not False:
            ignored.append(given)
    if ignored:
        warnings.warn(f"{listed(ignored)} has no effect on this plot.", stacklevel=4)
    return passed, look


def inches(look: Look, width: float, height: float) -> tuple[float, float]:
    """The size that was asked for, as `figsize` or as `width` and `height` in pixels, or else this one."""
    return look.get("figsize") or (
        look.get("width", width * _PIXELS_PER_INCH) / _PIXELS_PER_INCH,
        look.get("height", height * _PIXELS_PER_INCH) / _PIXELS_PER_INCH,
    )


def apply(look: Look, drawn: Any) -> None:
    """Restyle axes, or each panel of a figure. One title heads the whole, and a list has one per panel."""
    is_single = isinstance(drawn, Axes)
    panels = [drawn] if is_single else [each for each in drawn.axes if each.get_label() != "<colorbar>"]
    titles = look.get("title", ())
    if isinstance(titles, str) and not is_single:
        drawn.suptitle(titles)
    else:
        for axes, title in zip(panels, [titles] if isinstance(titles, str) else titles, strict=False):
            axes.title.set_text(title)
    for axes in panels:
        _restyle(look, axes)
        for shaded in (*axes.images, *axes.collections):
            if shaded.colorbar:
                _recolour(look, shaded)


def _restyle(look: Look, axes: Axes) -> None:
    axes.set(**{name: look[name] for name in ("xlabel", "ylabel", "xlim", "ylim") if name in look})
    if not look.get("frameon", True):
        axes.set_axis_off()
    if "rotation" in look:
        axes.tick_params(axis="x", rotation=look["rotation"])
    for name, part in ("fontsize", axes), ("legend_fontsize", axes.get_legend()):
        for text in part.findobj(Text) if part and name in look else ():
            text.set_fontsize(str(size).removesuffix("pt") if isinstance(size := look[name], str) else size)


def _recolour(look: Look, shaded: ScalarMappable) -> None:
    if "cmap" in look:
        shaded.set_cmap(colormaps.get_cmap(look["cmap"]).with_extremes(bad=UNKNOWN))
    shaded.set_clim(look.get("vmin"), look.get("vmax"))
    if "vcenter" in look:
        low, high = shaded.get_clim()
        centre, least = look["vcenter"], 1e-6 * (high - low)
        shaded.set_norm(TwoSlopeNorm(centre, min(low, centre - least), max(high, centre + least)))
    if "norm" in look:
        shaded.set_norm(look["norm"])
    if "colorbar_title" in look and shaded.colorbar:
        shaded.colorbar.set_label(look["colorbar_title"])
