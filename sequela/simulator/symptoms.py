"""Symptoms: when they happen, what doctors do about them, how they are recorded and what caused them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sequela.simulator.blueprint import Blueprint
from sequela.simulator.catalogue import TREATED_SYMPTOMS
from sequela.simulator.floor import as_recorded
from sequela.simulator.frames import by_chance, covering_span, each_day, look_up, stack
from sequela.simulator.hazards import Hazards
from sequela.simulator.histories import COURSE_COLUMNS, Histories, clip_to_record

_EVENT_COLUMNS = ["person", "symptom", "day"]
_BLAMED_WITHIN_DAYS = 30


def draw_symptoms(
    blueprint: Blueprint, histories: Histories, rng: np.random.Generator
) -> tuple[Histories, pd.DataFrame, pd.DataFrame]:
    """The histories with remedies given and drugs stopped, the symptoms, and the ideal case probabilities.

    Symptoms have person, symptom, day, recorded_as, first_day, last_day, effect, cause and by_drug.
    """
    count = len(blueprint.symptoms)
    susceptibility = rng.gamma(4, 1 / 4, (len(histories.people), count))

    # Treated symptoms change prescriptions, so they are settled before the others are drawn.
    histories, treated = _draw_treated_symptoms(blueprint, histories, susceptibility, rng)
    courses = stack([histories.courses, _remedies(histories, treated, rng)], COURSE_COLUMNS)
    histories = replace(histories, courses=courses)
    others = Hazards(blueprint, histories, range(TREATED_SYMPTOMS, count)).draw(susceptibility, rng)
    others = _record(blueprint, histories, others, rng)

    events = stack([treated, others], list(others.columns)).sort_values(_EVENT_COLUMNS, ignore_index=True)
    hazards = Hazards(blueprint, histories, range(count))
    ideal = _drug_shares(blueprint, hazards, events)
    blurred, recorded = as_recorded(blueprint, histories)
    floor = _drug_shares(
        blurred, Hazards(blurred, recorded, range(count)), events.loc[ideal["event"].unique()]
    )
    ideal = ideal.merge(floor.rename(columns={"probability": "floor"}), on=["event", "drug"])
    return histories, _assign_causes(blueprint, hazards, events, rng), ideal


def _draw_treated_symptoms(
    blueprint: Blueprint, histories: Histories, susceptibility: np.ndarray, rng: np.random.Generator
) -> tuple[Histories, pd.DataFrame]:
    """Once per patient at most, a doctor answers a symptom by stopping a new drug, guilty or not."""

    def draw(histories: Histories) -> pd.DataFrame:
        events = Hazards(blueprint, histories, range(TREATED_SYMPTOMS)).draw(susceptibility, rng)
        return _record(blueprint, histories, events, rng)

    events = draw(histories)
    courses = histories.courses
    stoppable = look_up(blueprint.drugs["role"].isin(["short_course", "maintenance"]), courses["drug"])
    alarms = by_chance(events[events["recorded_as"] != "nothing"], 0.25, rng)
    blamed = alarms.merge(courses[stoppable].reset_index(names="course"), on="person")
    blamed = blamed[
        (blamed["day"] - blamed["start"]).between(1, _BLAMED_WITHIN_DAYS) & (blamed["day"] < blamed["end"])
    ]
    stops = blamed.sort_values(["day", "start", "course"], ascending=[True, False, True]).drop_duplicates(
        "person"
    )

    end = courses["end"].to_numpy().copy()
    end[stops["course"]] = stops["day"]
    histories = replace(histories, courses=courses.assign(end=end))
    stop_day = histories.people["end"].to_numpy().copy()
    stop_day[stops["person"]] = stops["day"]

    # A Poisson process has no memory, so the time after a stop can be drawn afresh.
    redrawn = draw(histories)
    before = events[events["day"] <= stop_day[events["person"]]]
    after = redrawn[redrawn["day"] > stop_day[redrawn["person"]]]
    return histories, stack([before, after], list(events.columns))


def _remedies(histories: Histories, treated: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    given = by_chance(treated, np.where(treated["recorded_as"] == "nothing", 0.15, 0.5), rng)
    start = given["day"] + rng.choice(3, len(given), p=[0.65, 0.25, 0.1])
    courses = given.assign(drug=given["symptom"], start=start, end=start + rng.integers(1, 7, len(given)))
    return clip_to_record(courses, histories.people)


def _record(
    blueprint: Blueprint, histories: Histories, events: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Adds how each symptom is recorded, whatever its cause, and the days to which that record dates it."""
    symptoms, stays = blueprint.symptoms, histories.stays
    stay = covering_span(stays, events["person"], events["day"])
    missed, noted, billed = rng.random((3, len(events)))
    recorded_as = np.select(
        [
            missed >= look_up(symptoms["recorded"], events["symptom"]),
            noted < look_up(symptoms["note_only"], events["symptom"]),
            (stay >= 0) & (billed < 0.3),
        ],
        ["nothing", "note", "bill"],
        "code",
    )
    on_bill = recorded_as == "bill"
    first_day, last_day = events["day"].to_numpy().copy(), events["day"].to_numpy().copy()
    first_day[on_bill] = look_up(stays["start"], stay[on_bill])
    last_day[on_bill] = look_up(stays["end"], stay[on_bill])
    return events.assign(recorded_as=recorded_as, first_day=first_day, last_day=last_day)


def _shares(blueprint: Blueprint, parts: pd.DataFrame) -> pd.DataFrame:
    """Each cause's share of its event's hazard. Two drugs that act only together get half each."""
    effects = blueprint.effects
    parts = parts[parts["hazard"] > 0]
    partner = look_up(effects["partner"], parts["effect"])
    share = parts["hazard"] / parts.groupby("event")["hazard"].transform("sum")
    own = parts.assign(
        cause=look_up(effects["cause"], parts["effect"]), share=share / np.where(partner < 0, 1, 2)
    )
    shares = stack([own, own.assign(cause=partner)[partner >= 0]], ["event", "effect", "cause", "share"])
    return shares.assign(by_drug=look_up(effects["form"] != "background", shares["effect"]))


def _assign_causes(
    blueprint: Blueprint, hazards: Hazards, events: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    shares = _shares(blueprint, hazards.split(events).rename(columns={"row": "event"}))
    # The first of several exponential clocks to ring does so in proportion to its rate.
    ringing = rng.exponential(size=len(shares)) / shares["share"]
    winners = shares.loc[ringing.groupby(shares["event"]).idxmin()]
    return events.assign(**{name: winners[name].to_numpy() for name in ("effect", "cause", "by_drug")})


def _drug_shares(blueprint: Blueprint, hazards: Hazards, events: pd.DataFrame) -> pd.DataFrame:
    """(event, drug, probability) from some hazards, over the days to which the record dates the event."""
    spans = events[["person", "symptom"]].assign(start=events["first_day"], end=events["last_day"])
    days = each_day(spans.reset_index(names="event"))
    parts = hazards.split(days)
    shares = _shares(blueprint, parts.assign(event=look_up(days["event"], parts["row"])))
    of_drugs = shares[shares["by_drug"]].rename(columns={"cause": "drug", "share": "probability"})
    return of_drugs.groupby(["event", "drug"], as_index=False)["probability"].sum()
