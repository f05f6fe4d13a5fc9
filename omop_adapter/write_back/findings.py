"""Chooses the cases that are written as facts, and writes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from omop_adapter import standard_concepts as standard
from omop_adapter.database import Database, Name, subquery
from omop_adapter.write_back.targets import (
    ID_COLUMNS,
    WRITTEN_TABLES,
    Target,
    free_ids,
    open_targets,
    remove_leaving,
    retract_own,
    write_schema,
)

# Other tools read any OBSERVATION as a fact, whatever number it carries.
LEAST_PROBABILITY = 0.8


def write_back(db: Database, run_id: int, schema: str | None = None) -> tuple[int, str]:
    """Replace the highly probable reactions written before by this run's. Return their number and the schema.

    By default they go into a CDM that Sequela created, and for a site's own CDM into the results schema.
    """
    schema = write_schema(db, schema)
    retract_own(db, study=None)
    targets = open_targets(db, schema)
    _choose_cases(db, run_id)
    found = db.count("work.probable_case")
    if found:
        _write(db, run_id, targets, free_ids(db, schema, found))
    return found, schema


def write_patients(db: Database, extract: Database, run_id: int, schema: str | None) -> None:
    """Add the highly probable reactions of the patients who were just scored in an extract."""
    _choose_cases(extract, run_id)
    cases = extract.read("work.probable_case")
    if not len(cases):
        return
    schema = write_schema(db, schema)
    targets = open_targets(db, schema)
    db.upload("work.probable_case", cases)
    _write(db, run_id, targets, _ids_below_all(db, schema, len(cases)))


def retract_patients(db: Database, persons: Sequence[int], schemas: Iterable[str]) -> None:
    """Remove the highly probable reactions that were written for some patients, in any of these schemas."""
    for schema in schemas:
        terms = {name: db.read_as_declared(schema, name) for name in WRITTEN_TABLES}
        whose = {"persons": persons, "marker": standard.WRITE_BACK_MARKER}
        db.materialize("work.orphan", "live/written/observation", observation=terms["observation"], **whose)
        if not db.count("work.orphan"):
            continue
        db.materialize("work.leaving", "write_back/entries_of_runs", run_ids=[])
        for name, target in open_targets(db, schema).items():
            target.mark_leaving(f"live/written/{name}", **{name: terms[name]}, **whose)
        remove_leaving(db)


def _choose_cases(db: Database, run_id: int) -> None:
    db.materialize(
        "work.probable_case",
        "write_back/probable_cases",
        run_id=run_id,
        explanations=subquery("explanation/sentences", run_id=run_id),
        least_probability=LEAST_PROBABILITY,
    )


def _ids_below_all(db: Database, schema: str, needed: int) -> dict[str, int]:
    """As `free_ids`, but without a search for gaps while there is room below every id in use."""
    lowest = {
        f"{table}s_below": db.scalar(
            "live/written/lowest_id",
            site=Name(f"cdm.{table}"),
            target=db.read_as_declared(schema, table),
            key=Name(ID_COLUMNS[table]),
        )
        for table in ("observation", "note")
    }
    return lowest if min(lowest.values()) - needed > -(2**31) else free_ids(db, schema, needed)


def _write(db: Database, run_id: int, targets: dict[str, Target], ids: dict[str, int]) -> None:
    db.materialize("work.link_target", "write_back/link_targets")
    db.materialize("work.finding", "write_back/findings", **ids)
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
