"""Gathers what the report of a study shows."""

from __future__ import annotations

from collections import defaultdict

from omop_adapter.database import Database
from omop_adapter.runs import read_rows
from sequela.report.formats import Row
from sequela.report.queries import run_row

MOST_ROWS = 24
MOST_COLUMNS = 20
_WIDE_COLUMNS, _SHORT_ROWS, _MOST_OPEN_TABLES = 10, 8, 4


def gather_study(db: Database, run_id: int) -> Row:
    steps = read_rows(db, "study_step", run_id).sort_by("step_number").to_pylist()
    figures = {row["step_number"]: row["png"] for row in read_rows(db, "study_figure", run_id).to_pylist()}
    values = db.fetch("studies/leading_values", run_id=run_id, most_rows=MOST_ROWS, most_columns=MOST_COLUMNS)
    tables: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for cell in values.sort_by([(key, "ascending") for key in ("table_name", "row_number")]).to_pylist():
        tables[cell["step_number"]][cell["table_name"]].append(cell)
    for step in steps:
        step["png"] = figures.get(step["step_number"])
        own = tables[step["step_number"]].values()
        step["tables"] = [_laid_out(cells, len(own)) for cells in own]
    cohorts = read_rows(db, "study_cohort", run_id).to_pylist()
    outcomes = db.fetch("report/steps", run_ids=[run_id], newest=0).to_pylist()
    return {
        "study": read_rows(db, "study", run_id).to_pylist()[0],
        "run": run_row(db, run_id),
        "steps": steps,
        "outputs": [each["outcome"] for each in outcomes if each["step"].startswith("output")],
        "cohorts": sorted(cohorts, key=lambda each: (each["output_name"], -each["entries"], each["label"])),
    }


def _laid_out(cells: list[Row], tables_in_step: int) -> Row:
    """A table as lines of values. One that is wide and short is turned on its side."""
    first = cells[0]
    headings = sorted({(cell["column_number"], cell["column_name"].replace("_", " ")) for cell in cells})
    names = {cell["row_number"]: cell["row_name"] for cell in cells}
    values = {
        (cell["row_number"], cell["column_number"]): cell["value_as_string"] or cell["value_as_number"]
        for cell in cells
    }
    lines = [[first["row_kind"], *(heading for _, heading in headings)]]
    lines += [[name, *(values.get((row, column)) for column, _ in headings)] for row, name in names.items()]
    is_wide = len(headings) > _WIDE_COLUMNS
    if first["row_name"] is None:
        lines = [line[1:] for line in lines]
    if is_wide and len(names) <= _SHORT_ROWS and first["row_name"] is not None:
        lines = [list(line) for line in zip(*lines, strict=True)]
    return {
        "name": first["table_name"].replace("_", " "),
        "headings": [
            (heading, any(isinstance(each, float) for each in below))
            for heading, *below in zip(*lines, strict=True)
        ],
        "rows": lines[1:],
        "size": (first["row_count"], first["column_count"]),
        "is_cut": first["row_count"] > MOST_ROWS or first["column_count"] > MOST_COLUMNS,
        "is_folded": tables_in_step > _MOST_OPEN_TABLES or (is_wide and tables_in_step > 1),
    }
