"""Table one from SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from analytics.cohorts.table_one import Moments, Summary, finish_table_one
from analytics.data.columns import Names, as_names
from analytics.data.slots import group_name
from analytics.distribution import FENCE
from analytics.pushdown.contrasts import fetch_sums
from analytics.pushdown.groups import MOST_GROUPS, GroupedRows, is_count
from omop_adapter.database import Name
from omop_adapter.errors import InputError
from omop_adapter.store.matrix import FeatureRow, is_flag


def table_one(rows: GroupedRows, columns: Names, categorical: Names, nonnormal: Names) -> pd.DataFrame:
    features = rows.chosen(columns)
    category_ids, skewed_ids = (
        {rows.feature(name)["feature_id"] for name in as_names(each)} for each in (categorical, nonnormal)
    )
    categories = [each for each in features if is_flag(each) or each["feature_id"] in category_ids]
    numbers = [each for each in features if not is_flag(each) and each["feature_id"] not in category_ids]
    rows.stage_cells(features)
    summaries: dict[str, dict[str, Summary]] = {feature["name"]: {} for feature in features}
    for name, group, summary in (*_moments(rows, numbers), *_levels(rows, categories)):
        summaries[name][group] = summary
    table = finish_table_one(rows.sizes, summaries)
    if skewed := [each for each in numbers if each["feature_id"] in skewed_ids]:
        for feature, p_value in zip(skewed, _kruskal_wallis(rows, skewed), strict=True):
            if not np.isnan(p_value):
                table.loc[table["variable"] == feature["name"], ["test", "p_value"]] = (
                    "Kruskal-Wallis",
                    p_value,
                )
    return table


def _moments(rows: GroupedRows, features: Sequence[FeatureRow]) -> Iterator[tuple[str, str, Summary]]:
    for group_id, (group, size) in enumerate(rows.sizes.items()):
        rows.db.materialize("work.cell_of_group", "pushdown/cells_of_group", group_id=group_id)
        found = rows.db.fetch(
            "quality/feature_statistics",
            cells=Name("work.cell_of_group"),
            run_id=rows.matrix.run_id,
            row_count=size,
            fence=FENCE,
        )
        by_id = {each["feature_id"]: each for each in found.to_pylist()}
        for feature in features:
            if statistics := by_id.get(feature["feature_id"]):
                yield feature["name"], group, _as_moments(statistics)
            elif is_count(feature):
                yield feature["name"], group, Moments(size, 0, 0 if size > 1 else np.nan, 0, 0, 0)
            else:
                yield feature["name"], group, Moments(0)


def _as_moments(statistics: dict[str, Any]) -> Moments:
    count = int(statistics["observed"])
    variance = statistics["squared_deviations"] / (count - 1) if count > 1 else np.nan
    quartiles = (statistics[name] for name in ("lower_quartile", "median", "upper_quartile"))
    return Moments(count, statistics["total"] / count, variance, *quartiles)


def _levels(rows: GroupedRows, features: Sequence[FeatureRow]) -> Iterator[tuple[str, str, Summary]]:
    ids = [feature["feature_id"] for feature in features]
    found = rows.db.fetch("pushdown/level_counts", feature_ids=ids, most=MOST_GROUPS + 1).to_pandas()
    for feature in features:
        counts = found[found["feature_id"] == feature["feature_id"]]
        if counts["place"].max() > MOST_GROUPS:
            raise InputError(f"{feature['name']!r} has over {MOST_GROUPS} values, too many for categories.")
        table = counts.pivot(index="value", columns="group_id", values="row_count")
        table = table.reindex(columns=range(len(rows.sizes))).fillna(0).set_axis(list(rows.sizes), axis=1)
        if is_count(feature):
            table.loc[0.0] = pd.Series(rows.sizes) - table.drop(0.0, errors="ignore").sum()
        table = table[table.any(axis=1)].sort_index().astype(int).rename(group_name)
        for group in rows.sizes:
            yield feature["name"], group, table[group].to_dict()


def _kruskal_wallis(rows: GroupedRows, features: Sequence[FeatureRow]) -> np.ndarray:
    """Each feature's p. With ties, H is the share of the ranks' variance between groups, times N - 1."""
    rows.stage_cells(features)
    sums = fetch_sums(rows, features, ranked=True)
    count, total = sums["n"].sum(axis=0), sums["s"].sum(axis=0)
    freedom = (sums["n"] > 0).sum(axis=0) - 1
    with np.errstate(divide="ignore", invalid="ignore"):
        between = np.nansum(sums["n"] * (sums["s"] / sums["n"] - total / count) ** 2, axis=0)
        statistic = (count - 1) * between / (sums["squares"].sum(axis=0) - total**2 / count)
    return np.where(freedom > 0, chdtrc(freedom, statistic), np.nan)
