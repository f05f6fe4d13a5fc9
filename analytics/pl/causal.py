"""Plots of causal effects and of the checks on them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analytics.pl.canvas import Save, finish, styled
from analytics.pl.colours import BLUE, GREY, INK, RED
from analytics.pl.intervals import draw_intervals, plot_axes
from analytics.pl.labels import label_rows, legend_above, names_width, rows_height, wrap
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from analytics.causal.estimate import CausalEstimate


@styled
def love_plot(
    balance: pd.DataFrame,
    *,
    threshold: float = 0.1,
    n_covariates: int = 40,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The differences from `sq.tl.covariate_balance`, for the covariates furthest out of balance."""
    sizes = balance[["smd_unweighted", "smd_weighted"]].abs()
    worst = sizes.loc[sizes.max(axis=1).nlargest(n_covariates).index]
    shown = balance.loc[worst["smd_unweighted"].sort_values(ascending=False).index]
    part = f" ({len(shown)} largest of {len(balance):,})" if len(shown) < len(balance) else ""
    axes = plot_axes(
        ax,
        5.2 + names_width(shown.index),
        rows_height(len(shown)) + 0.3,
        {"xlabel": f"Standardised mean difference{part}"},
    )
    rows = label_rows(axes, shown.index)
    axes.axvspan(-threshold, threshold, color="#f0f0f0", zorder=0)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.hlines(rows, shown["smd_unweighted"], shown["smd_weighted"], color=GREY, linewidth=0.8)
    axes.plot(
        shown["smd_unweighted"], rows, "o", color=RED, markerfacecolor="white", label="Before weighting"
    )
    axes.plot(shown["smd_weighted"], rows, "o", color=BLUE, label="After")
    legend_above(axes)
    return finish(axes, show, save)


@styled
def propensity_overlap(
    positivity: Mapping[str, Any],
    *,
    bins: int = 40,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The chances of treatment from `sq.tl.positivity_check`: the treated above, and the others below."""
    axes = plot_axes(ax, 6.0, 3.6, {"xlabel": "Chance of treatment", "ylabel": "Share of the arm"})
    scores, eps = positivity["propensity_scores"], positivity["eps"]
    edges = np.linspace(0, min(1, scores.max() * 1.05), bins + 1)
    for arm, name, colour, side in ((1, "Treated", RED, 1), (0, "Untreated", BLUE, -1)):
        own = scores[positivity["treatment"] == arm]
        shares = np.histogram(own, edges)[0] / len(own)
        axes.stairs(side * shares, edges, fill=True, color=colour, label=f"{name} ({len(own):,})")
    for limit in (eps, 1 - eps):
        if limit <= edges[-1]:
            axes.axvline(limit, color=INK, linewidth=0.8, linestyle="--")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * abs(share):g}%")
    legend_above(axes)
    return finish(axes, show, save)


@styled
def causal_effect(
    estimate: CausalEstimate,
    *,
    other: Mapping[str, CausalEstimate] | Iterable[CausalEstimate] | None = None,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """Effects with their 95% intervals, named by treatment if those differ, and otherwise by method."""
    effects = [estimate, *(other.values() if isinstance(other, Mapping) else other or ())]
    by_treatment = len({each.treatment for each in effects}) > 1
    names = [each.treatment if by_treatment else _in_words(each.method) for each in effects]
    if isinstance(other, Mapping):
        names[1:] = other
    subject = "Effect" if by_treatment else f"Effect of {estimate.treatment}"
    outcomes = " or ".join(dict.fromkeys(each.outcome for each in effects))
    xlabel = wrap(f"{subject} on {outcomes}, with 95% interval", 60)
    axes = plot_axes(ax, 6.2 + names_width(names), rows_height(len(effects), 0.3), {"xlabel": xlabel})
    values = np.array([[each.value, each.ci_lower, each.ci_upper] for each in effects], float)
    draw_intervals(axes, names, values, 0, _precision(values))
    return finish(axes, show, save)


@styled
def causal_refutations(
    estimate: CausalEstimate,
    *,
    ax: Axes | None = None,
    show: bool | None = None,
    save: Save = None,
) -> Axes:
    """The effects under each refuter of `sq.tl.causal_inference`, beside what a sound one would give."""
    if (table := estimate.refutations) is None:
        raise InputError("This estimate has no refutations. Run sq.tl.causal_inference.")
    xlabel = wrap(f"Effect of {estimate.treatment} on {estimate.outcome}", 60) + "\nMean and middle 95%"
    axes = plot_axes(ax, 7.4, rows_height(len(table), 0.3) + 0.3, {"xlabel": xlabel})
    names = [f"{_in_words(name)}: {'passed' if ok else 'FAILED'}" for name, ok in table["passed"].items()]
    values = table[["new_effect", "lower", "upper"]].to_numpy()
    rows = draw_intervals(
        axes, names, values, 0, _precision(values), colour=np.where(table["passed"], BLUE, RED).tolist()
    )
    has_target = table["p_value"].notna().to_numpy()
    axes.plot(
        table["expected"][has_target], rows[has_target], "|", color=INK, markersize=13, label="Expected"
    )
    legend_above(axes)
    return finish(axes, show, save)


def _in_words(name: str) -> str:
    words = name.rpartition(".")[2].removesuffix("_refuter").removeprefix("add_").split("_")
    text = " ".join(word.upper() if word in ("iptw", "aipw", "att", "ate") else word for word in words)
    return text[0].upper() + text[1:]


def _precision(values: np.ndarray) -> str:
    """The format that gives the largest value three figures."""
    largest = np.nanmax(np.abs(values)) or 1
    return f"z,.{int(np.clip(2 - np.floor(np.log10(largest)), 0, 8))}f"
