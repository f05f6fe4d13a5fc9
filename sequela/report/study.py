"""Gathers what the report of a study shows."""

from __future__ import annotations

from collections import defaultdict

from omop_adapter.database import Database
from omop_adapter.runs import read_rows
from sequela.report.queries import Row

MOST_ROWS = 24
MOST_COLUMNS = 20


def gather_study(db: Database, run_id: int) -> Row:
    steps = read_rows(db, "study_step", run_id).sort_by("step_number").to_pylist()
    figures = {row["step_number"]: row["png"] for row in read_rows(db, "study_figure", run_id).to_pylist()}
    values = db.fetch("studies/leading_values", run_id=run_id, most_rows=MOST_ROWS, most_columns=MOST_COLUMNS)
    tables: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for cell in values.sort_by([(key, "ascending") for key in ("table_name", "row_number")]).to_pylist():
        tables[cell["step_number"]][cell["table_name"]].append(cell)
    for step in steps:
        step["png"] = figures.get(step["step_number"])
        step["tables"] = [_laid_out(cells) for cells in tables[step["step_number"]].values()]
    cohorts = read_rows(db, "study_cohort", run_id).to_pylist()
    outcomes = db.fetch("report/steps", run_ids=[run_id], newest=0).to_pylist()
    return {
        "study": read_rows(db, "study", run_id).to_pylist()[0],
        "run": next(run for run in db.read("results.run").to_pylist() if run["run_id"] == run_id),
        "steps": steps,
        "outputs": [each["outcome"] for each in outcomes if each["step"].startswith("output")],
        "cohorts": sorted(cohorts, key=lambda each: (each["output_name"], -each["entries"], each["label"])),
    }


def _laid_out(cells: list[Row]) -> Row:
    headings = dict(sorted({cell["column_number"]: cell["column_name"] for cell in cells}.items()))
    rows: dict[int, Row] = {}
    for cell in cells:
        row = rows.setdefault(
            cell["row_number"], {"name": cell["row_name"], "cells": dict.fromkeys(headings, "")}
        )
        number = cell["value_as_number"]
        row["cells"][cell["column_number"]] = cell["value_as_string"] if number is None else number
    first = cells[0]
    return {
        "name": first["table_name"],
        "headings": list(headings.values()),
        "rows": list(rows.values()),
        "size": (first["row_count"], first["column_count"]),
        "is_cut": first["row_count"] > MOST_ROWS or first["column_count"] > MOST_COLUMNS,
    }
