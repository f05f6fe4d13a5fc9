"""Checks of what a CDM's tables and vocabulary hold. Each reads a bounded number of a table's rows."""

from __future__ import annotations

from collections.abc import Iterator

from omop_adapter.database import Database, Name
from omop_adapter.installation import hidden_tables
from omop_adapter.readiness.findings import Finding, Verdict
from omop_adapter.schema.cdm import CDM_TABLES, RENAMED_COLUMNS

# The tables that a run reads, and what it does without each.
USED = {
    "person": "Nothing can be analysed.",
    "observation_period": "Each person counts as observed from their first record to their last.",
    "visit_occurrence": "The store has a row per person, and hospital stays are no rival cause.",
    "condition_occurrence": "Diseases are no rival cause, and reactions come from notes and labs alone.",
    "drug_exposure": "No reaction can be scored.",
    "measurement": "Reactions that only labs show are missed.",
    "note": "Symptoms that were never coded are missed.",
    "procedure_occurrence": None,
    "observation": None,
    "device_exposure": None,
    "death": None,
}
SAMPLED_ROWS = 100_000
_TYPED_ROWS = 1_000
_FEW_PERSONS = 2_000
_GOOD_SHARE = 0.9
_CODED = {"drug_exposure": "drug", "condition_occurrence": "condition", "measurement": "measurement"}
_LOAD_VOCABULARY = "Give --vocabulary-schema, or load an Athena download."
_NO_ANCESTORS = "Add CONCEPT_ANCESTOR. Until then ingredients come from DRUG_ERA or names."
_FEW_ANCESTORS = (
    "CONCEPT_ANCESTOR gives the other drugs no ingredient, so theirs come from DRUG_ERA or names. "
    "If they are not vaccines or supplies, load a fuller vocabulary."
)


def persons(db: Database) -> Finding:
    _, visit_columns = db.catalog(db.cdm_schema).get("visit_occurrence", ("", {}))
    version = "5.3" if visit_columns.keys() & RENAMED_COLUMNS.keys() else "5.4"
    count = db.count("cdm.person")
    found = f"Schema {db.cdm_schema} is read as CDM {version}, with {count:,} persons."
    if count >= _FEW_PERSONS:
        return Finding("CDM", Verdict.OK, found)
    return Finding(
        "CDM", Verdict.WEAK, f"{found} Signals take thousands; small sites can pool their exports."
    )


def tables(db: Database) -> Iterator[Finding]:
    flaws = list(_table_flaws(db))
    yield from flaws or [
        Finding("Tables", Verdict.OK, "Those that matter have rows and their required columns.")
    ]


def _table_flaws(db: Database) -> Iterator[Finding]:
    present, hidden = db.catalog(db.cdm_schema), hidden_tables(db, db.cdm_schema)
    for table, loss in USED.items():
        if table in hidden:
            remedy = f"GRANT SELECT ON {db.cdm_schema}.{table} TO <your role>;"
            yield Finding(
                table.upper(),
                Verdict.WEAK,
                f"You may not read it, so it counts as empty. {loss or ''}",
                remedy,
            )
        elif table not in present or not db.scalar("load/has_rows", target=Name(f"cdm.{table}")):
            if loss:
                yield Finding(
                    table.upper(), Verdict.WEAK, f"It is {'empty' if table in present else 'missing'}. {loss}"
                )
        elif lacking := [
            each for each in CDM_TABLES[table].required_columns() if each not in present[table][1]
        ]:
            found = f"It lacks {', '.join(lacking)}, which will be read as NULL."
            yield Finding(
                table.upper(), Verdict.WEAK, found, "Add the columns, or give a view that has them."
            )


def column_types(db: Database, table: str) -> list[Finding]:
    """Raises if a value cannot be read as the type that the standard gives its column."""
    db.materialize("work.trial", "check/first_rows", facts=Name(f"cdm.{table}"), most=_TYPED_ROWS)
    return []


def vocabulary(db: Database) -> Iterator[Finding]:
    for table, prefix in _CODED.items():
        (counted,) = db.fetch(
            "check/coding",
            facts=Name(f"cdm.{table}"),
            concept=Name(f"{prefix}_concept_id"),
            of_drugs=prefix == "drug",
            most=SAMPLED_ROWS,
        ).to_pylist()
        if not counted["records"]:
            continue
        wanted = {
            "mapped": "Map the source codes. Until then they match leaflets only by name.",
            "named": _LOAD_VOCABULARY,
        }
        if prefix == "drug":
            has_ancestors = db.scalar("load/has_rows", target=Name("cdm.concept_ancestor"))
            wanted["with_ingredient"] = _FEW_ANCESTORS if has_ancestors else _NO_ANCESTORS
        shares = {kind: counted[kind] / counted["records"] for kind in wanted}
        words = ", ".join(
            f"{int(100 * share)}% {kind.replace('_', ' an ')}" for kind, share in shares.items()
        )
        # Each share is bounded by the one before it, so the first that falls short is the cause.
        remedy = next((wanted[kind] for kind, share in shares.items() if share < _GOOD_SHARE), "")
        found = f"{table.upper()}, of {counted['records']:,.0f} rows: {words}."
        yield Finding("Vocabulary", Verdict.WEAK if remedy else Verdict.OK, found, remedy)
