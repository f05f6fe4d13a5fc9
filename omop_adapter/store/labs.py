"""Summarises numeric results, one series for each concept and unit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.store.features import FeatureKey
from omop_adapter.store.settings import LAB_STATISTICS, StoreSettings, Window
from omop_adapter.units import Unit, conversion

_SERIES = pa.schema(
    [
        ("domain", pa.string()),
        ("concept_id", pa.int64()),
        ("unit_id", pa.int64()),
        ("series_id", pa.int64()),
        ("factor", pa.float64()),
        ("shift", pa.float64()),
    ]
)
_FEATURES = pa.schema((name, pa.int64()) for name in ("window_id", "series_id", "position", "feature_id"))


def summarise_labs(
    db: Database, units: Mapping[int, Unit], windows: Mapping[int, Window], settings: StoreSettings
) -> dict[FeatureKey, int]:
    """Fill `work.store_lab` and `work.store_lab_feature`, and return each feature's number of cells."""
    series = _stage_series(db, units)
    db.materialize("work.store_lab", "store/lab_summaries", limits_as_values=settings.limits_as_values)
    cells, rows = {}, []
    for kind in db.fetch("store/lab_kinds").to_pylist():
        domain, concept_id, unit = series[kind["series_id"]]
        for position, statistic in enumerate(LAB_STATISTICS):
            if kind[statistic] and statistic in settings.statistics:
                key = FeatureKey(domain, concept_id, statistic, windows[kind["window_id"]], unit)
                cells[key] = kind[statistic]
                rows.append(kind | {"position": position, "feature_id": key.feature_id})
    db.upload("work.store_lab_feature", pa.Table.from_pylist(rows, _FEATURES))
    return cells


def _stage_series(db: Database, units: Mapping[int, Unit]) -> list[tuple[str, int, str]]:
    """Convert each concept's units of one dimension to its commonest. List each (domain, concept, unit)."""
    usage: dict[tuple[str, int, str], Counter[int]] = defaultdict(Counter)
    for row in db.fetch("store/unit_usage").to_pylist():
        dimension = units[row["unit_id"]].dimension
        usage[row["domain"], row["concept_id"], dimension][row["unit_id"]] = row["results"]
    series, rows = [], []
    for series_id, ((domain, concept_id, _), results) in enumerate(usage.items()):
        target = _commonest_code(results, units)
        series.append((domain, concept_id, target))
        for unit_id in results:
            factor_and_shift = conversion(units[unit_id].code, target)
            assert factor_and_shift, "units of one dimension always convert"
            values = domain, concept_id, unit_id, series_id, *factor_and_shift
            rows.append(dict(zip(_SERIES.names, values, strict=True)))
    db.upload("work.store_series", pa.Table.from_pylist(rows, _SERIES))
    return series


def _commonest_code(results: Counter[int], units: Mapping[int, Unit]) -> str:
    """Several spellings share a code. On a tie, the first in order wins."""
    by_code: Counter[str] = Counter()
    for unit_id, count in results.items():
        by_code[units[unit_id].code] += count
    return max(sorted(by_code), key=by_code.__getitem__)
