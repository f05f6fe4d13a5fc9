"""One simulated hospital as a site's CDM on each engine, and a comparison of what runs on it publish."""

import math

import sequela as sq
from omop_adapter.database import Database
from omop_adapter.installation import recognise
from omop_adapter.schema.all_results import RESULT_VIEWS, RUN_TABLES
from omop_adapter.write_back.targets import WRITTEN_TABLES
from sequela.simulator import simulate

# Only a server reads adr_lookup, so Spark leaves it empty.
PUBLISHED = [name for name in (*RUN_TABLES, *RESULT_VIEWS) if name != "adr_lookup"]
COMPARED = (*PUBLISHED, "mention", "note_read", "local_concept", "publication", *WRITTEN_TABLES)
# These follow the clock.
IGNORED_COLUMNS = {"nlp_date", "nlp_datetime"}


def small_hospital(folder, patients=400):
    """Its effects are strong enough for signals, and so for rows to write back. `folder` is a lake."""
    return simulate(folder, patients=patients, seed=1, drugs=15, symptoms=6, strength=3, causal_share=0.15)


def run(target, hospital, out=None):
    return sq.connect(target).run(leaflets=hospital.leaflets, controls=hospital.controls, out=out)


def load_as_site(target, hospital):
    """Loaded under another results schema, the CDM counts as the site's own, as a lake does."""
    sq.connect(target, results_schema="loading").load(hospital.cdm)


def published(target, tables=COMPARED):
    """Each table's rows, in an order that no engine chose."""
    db = Database(target)
    with db.transaction(read_only=True):
        recognise(db)
        return {name: in_order(db.read(f"results.{name}")) for name in tables}


def in_order(table):
    columns = [name for name in table.column_names if name not in IGNORED_COLUMNS]
    exact_first = sorted(columns, key=lambda name: table.schema.field(name).type == "double")
    rows = table.select(columns).to_pylist()
    return sorted(rows, key=lambda row: [(row[name] is None, row[name]) for name in exact_first])


def differences(found, expected):
    """The first difference in each table. Floats may differ by the order in which they were summed."""
    first = {name: next(_differences(found[name], rows), None) for name, rows in expected.items()}
    return {name: difference for name, difference in first.items() if difference}


def _differences(found, expected):
    if len(found) != len(expected):
        yield f"{len(found)} rows, not {len(expected)}"
    for row, other in zip(found, expected, strict=True):
        for name, value in other.items():
            are_floats = isinstance(value, float) and isinstance(row[name], float)
            if not (
                math.isclose(row[name], value, rel_tol=1e-9, abs_tol=2e-9)
                if are_floats
                else row[name] == value
            ):
                yield f"{name} is {row[name]!r}, not {value!r}"
