"""Builds the feature store from the dated events."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa
from sqlglot import exp

from omop_adapter.database import Database, Name, subquery
from omop_adapter.database.memory import megabytes_for
from omop_adapter.errors import TooLittleData
from omop_adapter.events import add_concepts
from omop_adapter.events.timeline import merged_spans
from omop_adapter.progress import step
from omop_adapter.schema.results.store import Feature, Store
from omop_adapter.store.features import FeatureKey, describe
from omop_adapter.store.labs import summarise_labs
from omop_adapter.store.roll_up import stage_groups
from omop_adapter.store.rows import choose_matrices, stage_cohort, stage_facts, stage_rows
from omop_adapter.store.settings import StoreSettings, Window
from omop_adapter.units import Unit, stage_units


def build_store(db: Database, run_id: int, settings: StoreSettings | None = None) -> list[dict[str, Any]]:
    """Write the store of a run from the work tables of `build_events`, and return its rows of `store`."""
    settings = settings or StoreSettings()
    if not db.count("work.subject"):
        raise TooLittleData("There are no persons to build features for.")
    stage_cohort(db, settings)
    matrices = choose_matrices(db, settings)
    units, groups = stage_units(db), stage_groups(db, settings)
    events_read = db.scalar("store/events_read", domains=settings.domains, in_cohort=settings.has_cohort)
    keys: set[FeatureKey] = set()
    summaries = []
    for per in matrices:
        with db.memory_limited(megabytes_for(events_read)):
            cells, events_used = _build_matrix(db, run_id, per, settings, units, groups)
        keys |= cells.keys()
        summaries.append(
            {
                "run_id": run_id,
                "per": per,
                "preferred": per == matrices[-1],
                "row_count": db.count("work.store_row"),
                "feature_count": len(cells),
                "cell_count": sum(cells.values()),
                "events_read": events_read,
                "events_used": events_used,
                "settings": settings.to_json(),
            }
        )
    _write_features(db, run_id, keys)
    db.append("results.all_store", pa.Table.from_pylist(summaries, Store.arrow_schema()))
    return summaries


def _build_matrix(
    db: Database,
    run_id: int,
    per: str,
    settings: StoreSettings,
    units: Mapping[int, Unit],
    groups: Collection[tuple[str, int]],
) -> tuple[dict[FeatureKey, int], int]:
    """Write one matrix's rows and cells. Return each feature's number of cells, and the events used."""
    with step(f"Building features per {per}", total=4) as advance:
        windows = stage_rows(db, per, settings)
        stage_facts(db, per, settings)
        advance(1)
        cells = _count(db, per, settings, windows, groups)
        advance(1)
        cells |= summarise_labs(db, units, windows, settings)
        advance(1)
        events_used = db.count("work.store_fact")
        # Dropped now, they are not spilled to disk to make room for the cells.
        db.drop("work.store_fact")
        db.drop("work.store_grouped")
        row_key = Name("visit_occurrence_id" if per == "visit" else "index_date")
        db.insert(f"results.all_{per}_feature", "store/cells", run_id=run_id, row_key=row_key)
        db.insert("results.all_store_row", "store/finished_rows", run_id=run_id, per=per)
        db.drop("work.store_cell")
        db.drop("work.store_lab")
    return cells, events_used


def _count(
    db: Database,
    per: str,
    settings: StoreSettings,
    windows: Mapping[int, Window],
    groups: Collection[tuple[str, int]],
) -> dict[FeatureKey, int]:
    """Fill `work.store_cell` and `work.store_cell_feature` with all but the summaries of numeric results."""
    db.materialize("work.store_grouped", "store/grouped_facts")
    counts = subquery(
        "store/counts",
        statistic="flag" if settings.flags else "count",
        count_measurements="count" in settings.statistics,
    )
    cells: exp.Select | exp.Union = exp.select("*").from_(counts.as_("counts"))
    spells = merged_spans(subquery("store/stays"), "inpatient", gap_days=0)
    for query in _row_queries(per, settings):
        cells = cells.union(subquery(f"store/{query}", spells=spells), distinct=False, copy=False)
    db.materialize("work.store_cell", cells)
    kinds = db.fetch("store/cell_kinds")
    keys = [
        FeatureKey(
            kind["domain"],
            kind["concept_id"],
            kind["statistic"],
            windows[kind["window_id"]],
            value_concept_id=kind["value_concept_id"],
            grouped=(kind["domain"], kind["concept_id"]) in groups,
        )
        for kind in kinds.to_pylist()
    ]
    feature_ids = pa.array([key.feature_id for key in keys], pa.int64())
    db.upload("work.store_cell_feature", kinds.append_column("feature_id", feature_ids))
    return dict(zip(keys, kinds["cells"].to_pylist(), strict=True))


def _row_queries(per: str, settings: StoreSettings) -> list[str]:
    """The queries for cells that come from persons and visits. Outcomes lie after any index date."""
    looks_back = settings.looks_back(per)
    wanted = {
        "demographics": "demographic" in settings.domains,
        "visit_types": "visit" in settings.domains and per == "visit" and not looks_back,
        "history": "visit" in settings.domains and (per == "person" or looks_back),
        f"{per}_outcomes": "outcome" in settings.domains and not looks_back,
    }
    return [query for query, is_wanted in wanted.items() if is_wanted]


def _write_features(db: Database, run_id: int, keys: Collection[FeatureKey]) -> None:
    add_concepts(
        db, sorted({each for key in keys for each in (key.concept_id, key.value_concept_id) if each})
    )
    concepts = {row["concept_id"]: row for row in db.read("work.concept").to_pylist()}
    rows = [row | {"run_id": run_id} for row in describe(keys, concepts)]
    db.append("results.all_feature", pa.Table.from_pylist(rows, Feature.arrow_schema()))
