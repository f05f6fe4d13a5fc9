"""Table one from SQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from analytics.comparison.significance import kruskal_wallis
from analytics.comparison.table_one import Moments, Summary, finish_table_one, set_test
from analytics.data.columns import Names, as_names
from analytics.data.groups import group_name
from analytics.distribution import FENCE
from analytics.pushdown.contrasts import contrast_of, contrast_of_ranks, fetch_sums
from analytics.pushdown.groups import MOST_GROUPS, GroupedRows, is_count
from omop_adapter.database import subquery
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
    for name, group, summary in _moments(rows, numbers):
        summaries[name][group] = summary
    counts = dict(_level_counts(rows, categories))
    summaries |= {name: each.rename(group_name).to_dict() for name, each in counts.items()}
    if len(rows.sizes) < 2:
        return finish_table_one(rows.sizes, summaries)
    with np.errstate(divide="ignore", invalid="ignore"):
        of_values = contrast_of(fetch_sums(rows, features)).overall_design_effect
        design_effects = dict(zip(summaries, of_values, strict=True)) | _level_effects(
            rows, categories, counts
        )
        table = finish_table_one(rows.sizes, summaries, design_effects)
        if skewed := [each for each in numbers if each["feature_id"] in skewed_ids]:
            rows.stage_cells(skewed)
            for feature, p_value in zip(skewed, kruskal_wallis(contrast_of_ranks(rows, skewed)), strict=True):
                set_test(table, feature["name"], "Kruskal-Wallis", p_value)
    return table


def _moments(rows: GroupedRows, features: Sequence[FeatureRow]) -> Iterator[tuple[str, str, Summary]]:
    run_id = rows.matrix.run_id
    for group_id, (group, size) in enumerate(rows.sizes.items()):
        cells = subquery("pushdown/cells_of_group", run_id=run_id, group_id=group_id)
        found = rows.db.fetch(
            "quality/feature_statistics", cells=cells, run_id=run_id, row_count=size, fence=FENCE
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


def _level_counts(rows: GroupedRows, features: Sequence[FeatureRow]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each feature's name, and its rows by value and group."""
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
        yield feature["name"], table[table.any(axis=1)].sort_index().astype(int)


def _level_effects(
    rows: GroupedRows, features: Sequence[FeatureRow], counts: dict[str, pd.DataFrame]
) -> dict[str, float]:
    """The mean design effect of the levels of each category that has several. With two, it is the value's."""
    levels = [(each, value) for each in features for value in counts[each["name"]].index]
    if not (levels := [(each, value) for each, value in levels if len(counts[each["name"]]) > 2]):
        return {}
    chosen = [
        {"level_id": at, "feature_id": each["feature_id"], "value": float(value)}
        for at, (each, value) in enumerate(levels)
    ]
    rows.db.upload("work.chosen_level", pa.Table.from_pylist(chosen))
    rows.db.materialize("work.level_cell", "pushdown/level_cells")
    indicators = [{**each, "feature_id": at} for at, (each, _) in enumerate(levels)]
    effects = contrast_of(fetch_sums(rows, indicators, "work.level_cell")).overall_design_effect
    return pd.Series(effects).groupby([each["name"] for each in indicators]).mean().to_dict()
