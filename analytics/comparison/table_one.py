"""Table one, finished from sufficient statistics that may come from memory or from SQL."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from analytics.modelling.thin_evidence import rare_event_discount

_COLUMNS = [
    "variable", "level", "group", "size", "missing", "count", "percent", "mean", "sd",
    "lower_quartile", "median", "upper_quartile", "test", "p_value", "smd",
]  # fmt: skip
# Cochran's rule: the least expected count for a chi-squared test.
_COCHRAN_COUNT = 5


@dataclass(frozen=True)
class Moments:
    """A number in one group. The variance is divided by count - 1; what is undefined is NaN or None."""

    count: int
    mean: float = np.nan
    variance: float = np.nan
    lower_quartile: float = np.nan
    median: float = np.nan
    upper_quartile: float = np.nan

    def __post_init__(self) -> None:
        vars(self).update({name: np.nan for name, value in vars(self).items() if value is None})

    @classmethod
    def of(cls, cells: np.ndarray) -> Moments:
        values = np.sort(cells[np.isfinite(cells)])
        if not len(values):
            return cls(0)
        variance = values.var(ddof=1) if len(values) > 1 else np.nan
        return cls(len(values), values.mean(), variance, *np.quantile(values, [0.25, 0.5, 0.75]))


Summary = Moments | Mapping[Any, int]


def finish_table_one(
    sizes: Mapping[Any, int],
    summaries: Mapping[str, Mapping[Any, Summary]],
    design_effects: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """One row for each variable, level and group, from each group's size and its moments or level counts.

    Percentages are of the rows that have a value. `p_value` compares all groups, and `smd` is the largest
    absolute standardised difference between two of them. In the tests, as many rows as a variable's design
    effect count as one.
    """
    rows = []
    for variable, by_group in summaries.items():
        is_number = any(isinstance(each, Moments) for each in by_group.values())
        found: list[Any] = [by_group.get(group, Moments(0) if is_number else {}) for group in sizes]
        describe = _number_rows if is_number else _category_rows
        design_effect = (design_effects or {}).get(variable, 1.0)
        rows += [{"variable": variable, **row} for row in describe(sizes, found, design_effect)]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[6:12], float))


def set_test(table: pd.DataFrame, variable: str, test: str, p_value: float) -> None:
    """Give a variable another test, unless that has no result."""
    if not np.isnan(p_value):
        table.loc[table["variable"] == variable, ["test", "p_value"]] = test, p_value


def _number_rows(
    sizes: Mapping[Any, int], groups: list[Moments], design_effect: float
) -> list[dict[str, Any]]:
    smd = _largest_difference([(each.mean, each.variance) for each in groups if each.count > 1])
    test, p_value = _compare_means([each for each in groups if each.count > design_effect], design_effect)
    shared = {"level": "", "test": test, "p_value": p_value, "smd": smd}
    return [
        vars(each)
        | shared
        | {"group": str(group), "size": size, "missing": size - each.count, "sd": each.variance**0.5}
        for (group, size), each in zip(sizes.items(), groups, strict=True)
    ]


def _largest_difference(groups: list[tuple[float, float]]) -> float:
    """Between two means, given with their variances. It is infinite between two different constants."""
    gaps = []
    for (one, own), (other, theirs) in combinations(groups, 2):
        if own + theirs > 0:
            gaps.append(abs(one - other) / np.sqrt((own + theirs) / 2))
        elif not np.isclose(one, other):
            gaps.append(np.inf)
    return max(gaps, default=np.nan)


def _compare_means(groups: list[Moments], design_effect: float) -> tuple[str, float]:
    """Welch's test. A group that mostly has one value cannot show its variance, which is then pooled."""
    count, mean, variance = (
        np.array([[each.count / design_effect, each.mean, each.variance] for each in groups]).reshape(-1, 3).T
    )
    if len(groups) < 2 or not variance.any():
        return "", np.nan
    freedom = count - 1
    pooled = np.average(variance, weights=freedom)
    test, p_value = _welch(
        count, mean, variance if len(groups) == 2 else np.where(variance > 0, variance, pooled)
    )
    if any(each.lower_quartile == each.upper_quartile for each in groups):
        between = count @ np.square(mean - np.average(mean, weights=count)) / (len(groups) - 1)
        if (by_pooling := stats.f.sf(between / pooled, len(groups) - 1, freedom.sum())) > p_value:
            return "Student's t-test" if len(groups) == 2 else "ANOVA", by_pooling
    return test, p_value


def _welch(count: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> tuple[str, float]:
    """Welch's analysis of variance, which for two groups is his t-test."""
    k = len(count)
    if k == 2:
        first, second = zip(mean, np.sqrt(variance), count, strict=True)
        return "Welch's t-test", stats.ttest_ind_from_stats(*first, *second, equal_var=False).pvalue
    weight = count / variance
    between = weight @ np.square(mean - np.average(mean, weights=weight)) / (k - 1)
    unevenness = (np.square(1 - weight / weight.sum()) / (count - 1)).sum() / (k**2 - 1)
    return "Welch's ANOVA", stats.f.sf(between / (1 + 2 * (k - 2) * unevenness), k - 1, 1 / (3 * unevenness))


def _category_rows(
    sizes: Mapping[Any, int], groups: list[Mapping[Any, int]], design_effect: float
) -> list[dict[str, Any]]:
    levels = list(dict.fromkeys(level for each in groups for level in each)) or [""]
    counts = np.array([[each.get(level, 0) for each in groups] for level in levels])
    totals = counts.sum(axis=0)
    shares = counts / np.where(totals > 0, totals, np.nan)
    test, p_value = _independence(counts[counts.any(axis=1)][:, totals > 0], design_effect)
    rows = []
    for level, level_counts, level_shares in zip(levels, counts, shares, strict=True):
        smd = _largest_difference([(each, each * (1 - each)) for each in level_shares[totals > 0]])
        shared = {"level": str(level), "test": test, "p_value": p_value, "smd": smd}
        for (group, size), total, count, share in zip(
            sizes.items(), totals, level_counts, level_shares, strict=True
        ):
            rows.append(
                shared
                | {
                    "group": str(group),
                    "size": size,
                    "missing": size - total,
                    "count": count,
                    "percent": 100 * share,
                }
            )
    return rows


def _independence(counts: np.ndarray, design_effect: float) -> tuple[str, float]:
    if min(counts.shape) < 2:
        return "", np.nan
    result = stats.chi2_contingency(counts / design_effect)
    if result.expected_freq.min() >= _COCHRAN_COUNT:
        return "Chi-squared", result.pvalue
    if counts.shape == (2, 2):
        return "Fisher's exact", stats.fisher_exact((counts / design_effect).round()).pvalue
    discount = rare_event_discount(counts.ravel() / design_effect, result.expected_freq.ravel())
    return "Chi-squared (small counts)", stats.chi2.sf(result.statistic * discount, result.dof)


def format_table_one(table: pd.DataFrame, nonnormal: Collection[str] = ()) -> pd.DataFrame:
    """The table as papers print it, with a column of text for each group. `nonnormal` get quartiles."""
    lines = {("n", ""): {row.group: f"{row.size:,}" for row in table.itertuples()}}
    missing = table.drop_duplicates(["variable", "group"]).groupby("variable")["missing"].sum()
    is_compared, last_variable = table["group"].nunique() > 1, None
    for row in table.to_dict("records"):
        if row["level"]:
            form, text = "n (%)", "{count:,} ({percent:.1f})"
        elif row["variable"] in nonnormal:
            form, text = "median [Q1, Q3]", "{median:.4g} [{lower_quartile:.4g}, {upper_quartile:.4g}]"
        else:
            digits = 1 - int(np.floor(np.log10(row["sd"]))) if 0 < row["sd"] < 1 else 1
            form, text = "mean (SD)", f"{{mean:,.{digits}f}} ({{sd:,.{digits}f}})"
        line = lines.setdefault((f"{row['variable']}, {form}", row["level"]), {})
        line[row["group"]] = text.format(**row).replace("nan", "-")
        if row["variable"] != last_variable:
            line["Missing"], last_variable = f"{missing[row['variable']]:,}", row["variable"]
            line["P-Value"] = (
                "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}".replace("nan", "")
            )
        line["SMD"] = f"{row['smd']:.2f}".replace("nan", "")
    columns = ["Missing", *table["group"].unique(), *["P-Value", "SMD"] * is_compared]
    index = pd.MultiIndex.from_tuples(lines, names=["variable", "level"])
    return pd.DataFrame(list(lines.values()), index, columns).fillna("")
