"""Chooses the cases that are written as facts, and writes them."""

from __future__ import annotations

from omop_adapter import standard_concepts as standard
from omop_adapter.database import Database, Name, subquery
from omop_adapter.write_back.targets import ID_COLUMNS, open_targets, retract

# Other tools read any OBSERVATION as a fact, whatever number it carries.
LEAST_PROBABILITY = 0.8


def write_back(db: Database, run_id: int, schema: str | None = None) -> tuple[int, str]:
    """Replace what was written before by this run's probable reactions. Return their number and the schema.

    By default they go into a CDM that Sequela created, and for a site's own CDM into the results schema.
    """
    schema = schema or (db.cdm_schema if db.owns_cdm else db.results_schema)
    retract(db)
    targets = open_targets(db, schema)
    db.materialize(
        "work.probable_case",
        "write_back/probable_cases",
        run_id=run_id,
        explanations=subquery("explanation/sentences", run_id=run_id),
        least_probability=LEAST_PROBABILITY,
    )
    found = db.count("work.probable_case")
    if not found:
        return 0, schema
    db.materialize("work.link_target", "write_back/link_targets")
    db.materialize(
        "work.finding",
        "write_back/findings",
        observations_below=_free_ids_below(db, schema, "observation", found),
        notes_below=_free_ids_below(db, schema, "note", found),
    )
    for name, target in targets.items():
        target.add(
            run_id,
            f"write_back/{name}",
            adverse_reaction=standard.ADVERSE_REACTION_TO_DRUG,
            algorithm_type=standard.ALGORITHM_TYPE,
            marker=standard.WRITE_BACK_MARKER,
            utf8=standard.UTF8_ENCODING,
            english=standard.ENGLISH,
        )
    return found, schema


def _free_ids_below(db: Database, schema: str, table: str, needed: int) -> int:
    """Negative ids stay out of the way of a site's counters. They are unused in the CDM as well."""
    return db.scalar(
        "write_back/free_ids",
        site=Name(f"cdm.{table}"),
        target=db.read_as_declared(schema, table),
        key=Name(ID_COLUMNS[table]),
        needed=needed,
    )
