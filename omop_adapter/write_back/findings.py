"""Chooses the cases that are written as facts, and writes them."""

from __future__ import annotations

from omop_adapter import standard_concepts as standard
from omop_adapter.database import Database, subquery
from omop_adapter.write_back.targets import free_ids, open_targets, retract_own, write_schema

# Other tools read any OBSERVATION as a fact, whatever number it carries.
LEAST_PROBABILITY = 0.8


def write_back(db: Database, run_id: int, schema: str | None = None) -> tuple[int, str]:
    """Replace the probable reactions written before by this run's. Return their number and the schema.

    By default they go into a CDM that Sequela created, and for a site's own CDM into the results schema.
    """
    schema = write_schema(db, schema)
    retract_own(db, study=None)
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
    db.materialize("work.finding", "write_back/findings", **free_ids(db, schema, found))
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
