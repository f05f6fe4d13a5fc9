"""Builds the work tables that say what happened to whom, and when."""

from __future__ import annotations

from datetime import date

from sqlglot import exp

from omop_adapter import standard_concepts as standard
from omop_adapter.cohorts.persons import Persons, stage_persons
from omop_adapter.database import Database, Name, subquery
from omop_adapter.events.concepts import add_concepts, describe_concepts
from omop_adapter.progress import step
from omop_adapter.runs import count_rows
from omop_adapter.terms.ingredients import map_ingredients

ERA_GAP_DAYS = 30
# A days supply beyond ten years is a placeholder or a slip.
LONGEST_SUPPLY_DAYS = 3650
# The CDM requires an end date, so sites write one of these for "still going on". Other future dates may be
# meant: anonymised records are often shifted by a century.
OPEN_ENDS = (date(2099, 12, 31), date(2999, 12, 31), date(4712, 12, 31), date(9999, 12, 31))


def build_events(db: Database, persons: Persons = None) -> None:
    """Make the work tables listed under "Dated events" in docs/architecture.md, for some persons or all."""
    with step("Dating events", total=5) as advance:
        db.materialize("work.discharge_dated_type", "events/discharge_dated_types")
        date_facts(db, persons)
        advance(3)
        describe_codes(db)
        advance(1)
        derive_spans(db)


def date_facts(db: Database, persons: Persons = None) -> None:
    """Make `subject`, `visit`, `coding` and `event`, given `work.discharge_dated_type`."""
    everyone = persons is None
    stage_persons(db, "work.scope", persons)
    db.materialize("work.subject", "events/subjects", everyone=everyone)
    db.materialize("work.visit", visits_of(Name("work.subject")).this)
    _place_facts(db, everyone)


def describe_codes(db: Database) -> None:
    """Make `concept` and `drug_ingredient` for the dated facts."""
    describe_concepts(db)
    map_ingredients(db)
    add_concepts(db, db.read("work.drug_ingredient")["ingredient_id"].to_pylist(), "drug")


def derive_spans(db: Database) -> None:
    """Make `exposure` and `period`."""
    db.materialize("work.exposure", "events/exposures")
    periods = merged_spans(subquery("events/period_spans", open_ends=OPEN_ENDS), "derived", gap_days=1)
    db.materialize("work.period", "events/periods", merged=periods)


def store_coverage(db: Database, run_id: int) -> None:
    """Keep the counts of facts used and left out."""
    db.insert("results.all_event_coverage", "events/coverage", run_id=run_id)


def store_eras(db: Database, run_id: int) -> tuple[int, int]:
    """Derive and keep drug and condition eras, and return how many there are of each."""
    drugs = merged_spans(Name("work.exposure"), "ingredient_id", ERA_GAP_DAYS)
    conditions = merged_spans(subquery("events/condition_spans"), "concept_id", ERA_GAP_DAYS)
    db.execute("events/store_eras", run_id=run_id, drug_eras=drugs, condition_eras=conditions)
    return count_rows(db, "drug_era", run_id), count_rows(db, "condition_era", run_id)


def merged_spans(spans: Name | exp.Subquery, by: str, gap_days: int) -> exp.Subquery:
    """A query that joins rows of `person_id`, `start_date` and `end_date` that share the column `by`."""
    return subquery("events/merged_spans", spans=spans, concept=Name(by), gap=gap_days)


def recorded_facts() -> exp.Subquery:
    """A query of every clinical fact in one shape. It needs no work table."""
    return subquery(
        "events/recorded",
        our_markers=standard.OUR_MARKERS,
        nlp_type=standard.NLP_TYPE,
        first_local_id=standard.FIRST_LOCAL_ID,
        longest_supply=LONGEST_SUPPLY_DAYS,
    )


def visits_of(persons: Name | exp.Subquery) -> exp.Subquery:
    """A query of the visits of the `person_id`s in a table or query. It needs no work table."""
    return subquery(
        "events/visits",
        persons=persons,
        open_ends=OPEN_ENDS,
        inpatient_visits=standard.INPATIENT_VISITS,
        outpatient_visits=standard.OUTPATIENT_VISITS,
    )


def _place_facts(db: Database, everyone: bool) -> None:
    recorded = recorded_facts() if everyone else subquery("events/in_scope", recorded=recorded_facts())
    db.materialize("work.coding", "events/codes", recorded=recorded)
    db.materialize("work.visit_by_day", "events/visits_by_day", recorded=recorded)
    db.materialize(
        "work.event",
        "events/events",
        recorded=recorded,
        billing_types=standard.BILLING_TYPES,
        discharge_dated_types=db.read("work.discharge_dated_type").column(0).to_pylist(),
    )
