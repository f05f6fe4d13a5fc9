"""Result rows as a finished scoring would leave them, for testing what comes after it."""

import pyarrow as pa

from dst.adr.cases.naranjo import assess_cases
from omop_adapter.events import build_events
from omop_adapter.schema.all_results import RUN_TABLES
from tests.support import day, query

RUN = 1
DRUG, REACTION = 77, 5

PAIR = {
    "drug_concept_id": DRUG,
    "drug_name": "Zorbinib",
    "reaction_concept_id": REACTION,
    "reaction_name": "Rash",
}
SIGNAL = PAIR | {
    "is_signal": True,
    "listed": False,
    "status": "calibrated",
    "rate_ratio": 4.0,
    "rate_ratio_lower": 2.5,
    "rate_ratio_upper": 6.4,
}
CASE = PAIR | {
    "episode_id": 1,
    "person_id": 1,
    "event_date": day(3),
    "precision": "day",
    "source_table": "condition_occurrence",
    "source_id": 50,
    "drug_exposure_id": 70,
    "exposure_start_date": day(0),
    "exposure_end_date": day(9),
    "belief": 0.85,
    "probability": 0.9,
    "plausibility": 0.95,
    "probability_disease": 0.04,
    "probability_other": 0.06,
}


def add_results(db, table, rows):
    rows = [row | {"run_id": RUN} for row in rows]
    db.append(f"results.all_{table}", pa.Table.from_pylist(rows, RUN_TABLES[table].arrow_schema()))


def score(db, cases, signals=(SIGNAL,)):
    """Store the cases and assess them, with each of the CDM's exposures as a course of its own."""
    build_events(db)
    db.materialize("work.treatment", query("SELECT * FROM work.exposure"))
    no_opinions = pa.schema(
        {"episode_id": pa.int64(), "drug_concept_id": pa.int64(), "support": pa.float64()}
    )
    db.upload("work.opinion", no_opinions.empty_table())
    add_results(db, "adr_signal", signals)
    add_results(db, "adr_episode", {case["episode_id"]: case for case in cases}.values())
    add_results(db, "adr_case", cases)
    assess_cases(db, RUN)
