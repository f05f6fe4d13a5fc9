"""Patients' histories as a hospital would record them: OMOP rows, with the usual repeats and gaps."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sequela.simulator import catalogue
from sequela.simulator.blueprint import YEAR, Blueprint
from sequela.simulator.frames import by_chance, covering_span, each_day, look_up, repeat_rows, stack
from sequela.simulator.histories import REFILL_DAYS, Histories, at_random_days, clip_to_record
from sequela.simulator.labs import LABS, draw_labs
from sequela.simulator.notes import write_notes
from sequela.simulator.vocabulary import Standard

Columns = dict[str, Any]


class Recorder:
    """Writes up one group of patients after another, numbering rows across all of them."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._rows: Counter[str] = Counter()

    def record(
        self, histories: Histories, events: pd.DataFrame, first_person_id: int, rng: np.random.Generator
    ) -> dict[str, Columns]:
        """The columns of each CDM table. Dates are day counts, and a scalar fills its column."""
        blueprint, people = self._blueprint, histories.people
        coded = _coded_diagnoses(blueprint, histories, events, rng)
        visits = _draw_visits(blueprint, histories, coded, events, rng)
        visit_ids = self._next_ids("visit_occurrence", len(visits))

        def rows(table: str, frame: pd.DataFrame, day: str = "day") -> Columns:
            visit = covering_span(visits, frame["person"], frame[day])
            return {
                f"{table}_id": self._next_ids(table, len(frame)),
                "person_id": frame["person"] + first_person_id,
                "visit_occurrence_id": pa.array(visit_ids[visit], mask=visit < 0),
            }

        conditions = _conditions(histories, visits, coded, events, rng)
        exposures = _exposures(blueprint, histories, rng)
        labs = draw_labs(blueprint, len(people), visits, events, rng)
        person_id = people["person"] + first_person_id
        tables = {
            "person": _person_columns(people, person_id),
            "observation_period": {
                "observation_period_id": person_id,
                "person_id": person_id,
                "observation_period_start_date": people["start"],
                "observation_period_end_date": people["end"],
                "period_type_concept_id": Standard.EHR,
            },
            "death": {
                "person_id": person_id[people["dies"]],
                "death_date": people["end"][people["dies"]],
                "death_type_concept_id": Standard.EHR,
            },
            "visit_occurrence": {
                "visit_occurrence_id": visit_ids,
                "person_id": visits["person"] + first_person_id,
                "visit_concept_id": np.where(visits["inpatient"], Standard.INPATIENT, Standard.OUTPATIENT),
                "visit_start_date": visits["start"],
                "visit_end_date": visits["end"],
                "visit_type_concept_id": Standard.EHR,
            },
            "condition_occurrence": rows("condition_occurrence", conditions)
            | {
                "condition_concept_id": conditions["concept"],
                "condition_start_date": conditions["day"],
                "condition_type_concept_id": conditions["type"],
            },
            "drug_exposure": rows("drug_exposure", exposures, "start")
            | {
                "drug_concept_id": exposures["product"],
                "drug_exposure_start_date": exposures["start"],
                "drug_exposure_end_date": exposures["end"],
                "drug_type_concept_id": exposures["type"],
                "days_supply": exposures["end"] - exposures["start"] + 1,
            },
            "measurement": rows("measurement", labs) | _measurement_columns(labs),
        }
        # Notes are drawn last, so that their number and length change nothing else.
        if blueprint.settings.notes:
            notes, texts = write_notes(blueprint, visits, events, histories.courses, rng)
            tables["note"] = rows("note", notes) | {
                "note_date": notes["day"],
                "note_type_concept_id": Standard.NOTE,
                "note_class_concept_id": 0,
                "note_text": texts,
                "encoding_concept_id": Standard.UTF_8,
                "language_concept_id": Standard.ENGLISH,
            }
        return tables

    def _next_ids(self, table: str, count: int) -> np.ndarray:
        self._rows[table] += count
        return np.arange(self._rows[table] - count, self._rows[table]) + 1


def _person_columns(people: pd.DataFrame, person_id: pd.Series) -> Columns:
    birth = pd.to_datetime((people["start"] - people["age"] * YEAR).astype(int), unit="D").dt
    return {
        "person_id": person_id,
        "gender_concept_id": np.where(people["female"], Standard.FEMALE, Standard.MALE),
        "year_of_birth": birth.year,
        "month_of_birth": birth.month,
        "day_of_birth": birth.day,
        "race_concept_id": 0,
        "ethnicity_concept_id": 0,
    }


def _measurement_columns(labs: pd.DataFrame) -> Columns:
    return {
        "measurement_concept_id": look_up(LABS["concept_id"], labs["lab"]),
        "measurement_date": labs["day"],
        "measurement_type_concept_id": Standard.LAB,
        "value_as_number": labs["value"],
        "unit_concept_id": look_up(LABS["unit_concept_id"], labs["lab"]),
        "unit_source_value": pa.array(LABS["unit"]).take(labs["lab"].to_numpy()),
        "range_low": look_up(LABS["low"], labs["lab"]),
        "range_high": look_up(LABS["high"], labs["lab"]),
    }


def _coded_diagnoses(
    blueprint: Blueprint, histories: Histories, events: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """(person, day, concept) of flares and symptoms. Some are coded again at a follow-up."""
    flares = histories.flares[histories.flares["coded"]]
    lasting = look_up(blueprint.diseases["kind"] != "acute", flares["disease"])
    first_id = np.where(lasting & ~flares["is_onset"], catalogue.FIRST_FLARE_ID, catalogue.FIRST_DISEASE_ID)
    symptoms = events[events["recorded_as"] == "code"]
    first = stack(
        [
            flares.assign(day=flares["diagnosed"], concept=first_id + flares["disease"]),
            symptoms.assign(concept=catalogue.FIRST_SYMPTOM_ID + symptoms["symptom"]),
        ],
        ["person", "day", "concept"],
    )
    again = by_chance(first, 0.15, rng)
    again["day"] += rng.integers(2, 11, len(again))
    again = again[again["day"] <= look_up(histories.people["end"], again["person"])]
    return pd.concat([first, again], ignore_index=True)


def _draw_visits(
    blueprint: Blueprint,
    histories: Histories,
    coded: pd.DataFrame,
    events: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """(person, start, end, inpatient): stays, and day visits for a diagnosis, prescription or check-up."""
    people, stays, courses = histories.people, histories.stays, histories.courses
    prescribed = courses[look_up(blueprint.drugs["role"] != "remedy", courses["drug"])]
    check_ups = at_random_days(people, 1.2 * people["frailty"] ** 0.5, rng)
    reasons = [
        coded.assign(start=coded["day"]),
        events.assign(start=events["day"])[events["recorded_as"] == "note"],
        prescribed,
        check_ups,
    ]
    calls = stack(reasons, ["person", "start"]).drop_duplicates()
    calls = clip_to_record(calls.assign(end=calls["start"], inpatient=False), people)
    calls = calls[covering_span(stays, calls["person"], calls["start"]) < 0]
    visits = stack([calls, stays.assign(inpatient=True)], ["person", "start", "end", "inpatient"])
    return visits.sort_values(["person", "start"], ignore_index=True)


def _conditions(
    histories: Histories,
    visits: pd.DataFrame,
    coded: pd.DataFrame,
    events: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Adds lasting illnesses, recoded at most visits, and stays' bills, which are dated at discharge."""
    onsets = histories.flares[histories.flares["is_onset"]][["person", "disease", "diagnosed"]]
    illnesses = histories.illnesses.merge(onsets, on=["person", "disease"], how="left")
    known = illnesses[["person", "disease"]].assign(since=illnesses["diagnosed"].fillna(illnesses["start"]))
    recoded = visits.merge(known, on="person")
    recoded = by_chance(recoded[recoded["start"] > recoded["since"]], 0.8, rng)
    billed = events[events["recorded_as"] == "bill"]
    parts = [
        coded.assign(type=Standard.ENCOUNTER),
        recoded.assign(
            day=recoded["end"],
            concept=catalogue.FIRST_DISEASE_ID + recoded["disease"],
            type=np.where(recoded["inpatient"], Standard.BILLING, Standard.ENCOUNTER),
        ),
        billed.assign(
            day=billed["last_day"],
            concept=catalogue.FIRST_SYMPTOM_ID + billed["symptom"],
            type=Standard.BILLING,
        ),
    ]
    # In this order, a row's id says nothing of how it came about.
    columns = ["person", "day", "concept", "type"]
    return stack(parts, columns).drop_duplicates().sort_values(columns, ignore_index=True)


def _exposures(blueprint: Blueprint, histories: Histories, rng: np.random.Generator) -> pd.DataFrame:
    """Prescriptions by the refill. The first ward drug is logged as ordered, dispensed and given each day."""
    courses = histories.courses
    strength = rng.integers(catalogue.PRODUCTS_PER_DRUG, size=len(courses))
    courses = courses.assign(
        product=catalogue.FIRST_PRODUCT_ID + courses["drug"] * catalogue.PRODUCTS_PER_DRUG + strength
    )
    fills = repeat_rows(courses, (courses["end"] - courses["start"]) // REFILL_DAYS + 1)
    fills["start"] += fills["copy"] * REFILL_DAYS
    fills["end"] = np.minimum(fills["end"], fills["start"] + REFILL_DAYS - 1)
    fills = clip_to_record(fills, histories.people)
    fills["start"] = np.maximum(fills["start"], look_up(histories.people["start"], fills["person"]))

    logged_thrice = courses[courses["drug"] == blueprint.drugs_with_role("ward")[0]]
    given = each_day(logged_thrice)
    parts = [
        fills.assign(type=Standard.PRESCRIPTION),
        logged_thrice.assign(type=Standard.DISPENSING),
        given.assign(start=given["day"], end=given["day"], type=Standard.ADMINISTRATION),
    ]
    columns = ["person", "start", "product", "end", "type"]
    return stack(parts, columns).sort_values(columns, ignore_index=True)
