"""Small CDMs for the store's tests: typed by hand, or random and untidy."""

import random
from collections import defaultdict
from datetime import datetime, time
from itertools import count

from omop_adapter.cohorts import select_cohort
from omop_adapter.events import build_events
from omop_adapter.store import StoreSettings, build_store, read_store
from tests.support import add_rows, day, query

INPATIENT, OUTPATIENT = 9201, 9202
CREATININE, WEIGHT, CULTURE = 3016723, 3025315, 3001
NAUSEA, GOUT = 31967, 440674
ASPIRIN, WARFARIN = 1112807, 1310149
POSITIVE, LESS_THAN, MORE_THAN = 9191, 4171756, 4172704

COLUMNS = {
    "cdm.person": "person_id year_of_birth gender_concept_id",
    "cdm.death": "person_id death_date",
    "cdm.observation_period": "person_id observation_period_start_date observation_period_end_date",
    "cdm.visit_occurrence": "visit_occurrence_id person_id visit_concept_id visit_start_date visit_end_date",
    "cdm.condition_occurrence": "condition_occurrence_id person_id condition_concept_id condition_start_date "
    "condition_end_date visit_occurrence_id condition_source_value condition_source_concept_id",
    "cdm.drug_exposure": "drug_exposure_id person_id drug_concept_id drug_exposure_start_date "
    "drug_exposure_end_date visit_occurrence_id",
    "cdm.measurement": "measurement_id person_id measurement_concept_id measurement_date "
    "measurement_datetime value_as_number unit_source_value operator_concept_id value_as_concept_id "
    "visit_occurrence_id",
    "results.fact_detail": "source_table source_id person_id precision",
    "cdm.concept": "concept_id concept_name vocabulary_id concept_class_id concept_code",
    "cdm.concept_ancestor": "ancestor_concept_id descendant_concept_id min_levels_of_separation",
}


class Hospital:
    """Collects CDM rows. Dates are day numbers."""

    def __init__(self, *persons):
        self.rows = defaultdict(list)
        self.ids = count(1)
        for person in persons:
            self.person(person)
        self.concept(CREATININE, "Creatinine", "LOINC")
        self.concept(WEIGHT, "Body weight", "LOINC")
        self.concept(CULTURE, "Culture", "LOINC")
        self.concept(POSITIVE, "Positive")
        self.concept(NAUSEA, "Nausea", code="422587007")
        self.concept(GOUT, "Gout")
        self.concept(ASPIRIN, "aspirin", "RxNorm", "Ingredient")
        self.concept(WARFARIN, "warfarin", "RxNorm", "Ingredient")

    def concept(self, concept_id, name, vocabulary="SNOMED", concept_class=None, code=None):
        self.rows["cdm.concept"].append(
            (concept_id, name, vocabulary, concept_class, code or str(concept_id))
        )

    def ancestor(self, ancestor, descendant, levels=1):
        self.rows["cdm.concept_ancestor"].append((ancestor, descendant, levels))

    def person(self, person, born=1970, sex=8532):
        self.rows["cdm.person"].append((person, born, sex))

    def death(self, person, on):
        self.rows["cdm.death"].append((person, day(on)))

    def period(self, person, start, end):
        self.rows["cdm.observation_period"].append((person, day(start), day(end)))

    def visit(self, visit, person, start, end=None, kind=INPATIENT):
        row = (visit, person, kind, day(start), day(start if end is None else end))
        self.rows["cdm.visit_occurrence"].append(row)

    def condition(self, person, concept, on, end=None, visit=None, precision=None, code=None, source=None):
        row = (next(self.ids), person, concept, day(on), end and day(end), visit, code, source)
        self.rows["cdm.condition_occurrence"].append(row)
        if precision:
            self.rows["results.fact_detail"].append(("condition_occurrence", row[0], person, precision))

    def drug(self, person, concept, start, end, visit=None):
        self.rows["cdm.drug_exposure"].append((next(self.ids), person, concept, day(start), day(end), visit))

    def lab(self, person, concept, on, value, unit="mg/dL", hour=0, operator=None, result=None, visit=None):
        moment = datetime.combine(day(on), time(hour))
        row = (next(self.ids), person, concept, day(on), moment, value, unit, operator, result, visit)
        self.rows["cdm.measurement"].append(row)

    def load(self, db, shuffle=None):
        for table, columns in COLUMNS.items():
            rows = list(self.rows[table])
            if shuffle is not None:
                random.Random(shuffle).shuffle(rows)
            db.execute(query(f"DELETE FROM {table}"))
            add_rows(db, table, columns, *rows)
        build_events(db)
        return self


def built(db, **settings):
    """Build a store as a new run, and return its id."""
    run_id = db.count("results.all_store") + 1
    chosen = StoreSettings(**settings)
    if chosen.chosen_cohort:
        select_cohort(db, chosen.chosen_cohort)
    build_store(db, run_id, chosen)
    return run_id


def untidy_hospital(seed, persons=12):
    """Overlapping stays, tied times, mixed units, limits, vague dates and events outside any visit."""
    rng = random.Random(seed)
    hospital = Hospital()
    for number in range(persons):
        person = (number + 1) * rng.choice([1, -(2**57)])
        hospital.person(person, rng.choice([1950, 1988, None]), rng.choice([8507, 8532, 0]))
        add_history(hospital, rng, person, first_day=0, last_day=90)
        if rng.random() < 0.7:
            hospital.period(person, -5, rng.randint(60, 150))
        if rng.random() < 0.3:
            hospital.death(person, rng.randint(40, 120))
    return hospital


def add_history(hospital, rng, person, first_day, last_day):
    stays = []
    for _ in range(rng.randint(0, 5)):
        start, nights = rng.randint(first_day, last_day), rng.choice([0, 0, 2, 9])
        stays.append((next(hospital.ids), start, start + nights))
        hospital.visit(stays[-1][0], person, start, start + nights, INPATIENT if nights else OUTPATIENT)
    for visit, start, end in [*stays, (None, first_day, last_day)]:
        if visit and rng.random() < 0.5:
            hospital.condition(person, GOUT, start, end, visit)
        for _ in range(rng.randint(0, 12)):
            on = rng.randint(start, end)
            match rng.choice(["condition", "drug", "culture", "weight", "lab", "lab", "lab"]):
                case "condition":
                    precision = rng.choice([None, None, "month", "year"])
                    hospital.condition(person, rng.choice([NAUSEA, GOUT]), on, None, visit, precision)
                case "drug":
                    hospital.drug(person, rng.choice([ASPIRIN, WARFARIN]), on, on + rng.randint(0, 20), visit)
                case "culture":
                    hospital.lab(person, CULTURE, on, None, None, result=POSITIVE, visit=visit)
                case "weight":
                    hospital.lab(person, WEIGHT, on, rng.randint(50, 99), "kg", visit=visit)
                case "lab":
                    unit = rng.choice(["mg/dL"] * 6 + ["mg/L", "umol/L", None])
                    operator = rng.choice([None] * 12 + [LESS_THAN, MORE_THAN])
                    value, hour = rng.randint(0, 30) / 10, rng.choice([0, 0, 6, 18])
                    hospital.lab(person, CREATININE, on, value, unit, hour, operator, visit=visit)


def frame(db, **settings):
    """Build a store, and return it with a column for each feature's name."""
    return read_store(db, built(db, **settings)).to_df()
