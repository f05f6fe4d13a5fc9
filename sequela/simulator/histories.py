"""What happens to patients before any symptom: illnesses, flares, stays and treatment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sequela.simulator.blueprint import YEAR, Blueprint
from sequela.simulator.frames import by_chance, look_up, repeat_rows, stack

COURSE_COLUMNS = ["person", "drug", "start", "end"]
REFILL_DAYS = 30
# The chance that a flare is diagnosed on its first day, its second, and so on.
DIAGNOSIS_DELAYS = (0.7, 0.15, 0.1, 0.05)

_FIRST_DAY = int(np.datetime64("2015-01-01").astype(int))
_CYCLE_DAYS = 21


@dataclass(frozen=True)
class Histories:
    """`person` is a row number in `people`. Spans run from `start` to `end`, both included."""

    people: pd.DataFrame
    """person, start, end, age, female, frailty, dies"""
    illnesses: pd.DataFrame
    """person, disease, start, end: lasting diseases, some older than the record"""
    flares: pd.DataFrame
    """person, disease, start, diagnosed, severity, is_onset, coded, treated"""
    stays: pd.DataFrame
    """person, start, end"""
    courses: pd.DataFrame
    """person, drug, start, end"""


def draw_histories(blueprint: Blueprint, patients: int, rng: np.random.Generator) -> Histories:
    people = _draw_people(patients, rng)
    illnesses = _draw_illnesses(blueprint, people, rng)
    flares = _draw_flares(blueprint, people, illnesses, rng)
    stays = _draw_stays(blueprint, people, flares, rng)
    illnesses = illnesses[look_up(blueprint.diseases["kind"] != "acute", illnesses["disease"])]

    short_courses = _short_courses(blueprint, flares, rng)
    infusions = _infusions(blueprint, flares, rng)
    inseparable = _prescribe(blueprint, "inseparable", flares, rng)
    courses = [
        short_courses,
        infusions,
        inseparable.assign(start=inseparable["diagnosed"], end=inseparable["diagnosed"]),
        _maintenance(blueprint, illnesses, rng),
        _ward_courses(blueprint, stays, rng),
        _single_doses(blueprint, people, rng),
        *_supportive_care(blueprint, stays, infusions, rng),
    ]
    treated = flares["flare"].isin(short_courses["flare"])
    coded = flares["is_onset"] | (rng.random(len(flares)) < np.where(treated, 0.97, 0.75))
    observed = clip_to_record(stack(courses, COURSE_COLUMNS), people)
    return Histories(people, illnesses, flares.assign(coded=coded, treated=treated), stays, observed)


def clip_to_record(spans: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """The spans that touch their person's record, ending no later than it does."""
    first, last = (look_up(people[edge], spans["person"]) for edge in ("start", "end"))
    touches = (spans["start"] <= last) & (spans["end"] >= first)
    return spans.assign(end=np.minimum(spans["end"], last))[touches].reset_index(drop=True)


def at_random_days(
    spans: pd.DataFrame, per_year: float | np.ndarray | pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """A Poisson process over each span, as one-day spans."""
    days = spans["end"] - spans["start"] + 1
    drawn = repeat_rows(spans, rng.poisson(days * per_year / YEAR))
    day = rng.integers(drawn["start"], drawn["end"], endpoint=True)
    return drawn.assign(start=day, end=day)


def _draw_people(count: int, rng: np.random.Generator) -> pd.DataFrame:
    start = _FIRST_DAY + rng.integers(0, 5 * 365, count)
    age = np.clip(rng.normal(57, 17, count), 18, 95)
    frailty = rng.gamma(3, 1 / 3, count) * np.exp((age - 57) / 80)
    return pd.DataFrame(
        {
            "person": np.arange(count),
            "start": start,
            "end": start + rng.integers(365, 5 * 365, count),
            "age": age,
            "female": rng.random(count) < 0.54,
            "frailty": frailty,
            "dies": rng.random(count) < 0.04 * frailty,
        }
    )


def _draw_illnesses(blueprint: Blueprint, people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The time that each person is open to each disease. Everyone is always open to the acute ones."""
    diseases = blueprint.diseases
    acute = (diseases["kind"] == "acute").to_numpy()
    chance = np.outer(people["frailty"] ** 0.5, diseases["prevalence"])
    person, disease = np.nonzero(acute | (rng.random(chance.shape) < chance))
    first, last = look_up(people["start"], person), look_up(people["end"], person)
    older = look_up(diseases["kind"] == "chronic", disease) & (rng.random(len(person)) < 0.55)
    onset = np.where(older, first - rng.integers(1, 400, len(person)), rng.integers(first, last - 3))
    start = np.where(acute[disease], first, onset)
    return pd.DataFrame({"person": person, "disease": disease, "start": start, "end": last})


def _draw_flares(
    blueprint: Blueprint, people: pd.DataFrame, illnesses: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """Bouts of disease. The onset of a lasting disease is one, and symptoms can precede the diagnosis."""
    diseases = blueprint.diseases
    per_year = look_up(diseases["flares_per_year"], illnesses["disease"])
    bouts = at_random_days(illnesses, per_year * look_up(people["frailty"], illnesses["person"]) ** 0.5, rng)
    onsets = illnesses[look_up(diseases["kind"] != "acute", illnesses["disease"])]
    flares = stack(
        [bouts.assign(is_onset=False), onsets.assign(is_onset=True)],
        ["person", "disease", "start", "is_onset"],
    )
    flares["diagnosed"] = flares["start"] + rng.choice(len(DIAGNOSIS_DELAYS), len(flares), p=DIAGNOSIS_DELAYS)
    flares["severity"] = rng.gamma(6, 1 / 6, len(flares))
    first, last = (look_up(people[edge], flares["person"]) for edge in ("start", "end"))
    observed = flares[(flares["start"] >= first) & (flares["diagnosed"] <= last)]
    return observed.reset_index(drop=True).reset_index(names="flare")


def _draw_stays(
    blueprint: Blueprint, people: pd.DataFrame, flares: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    admitted = by_chance(
        flares, look_up(blueprint.diseases["admitted"], flares["disease"]) * flares["severity"], rng
    )
    planned = at_random_days(people, 0.08 * people["frailty"], rng)
    stays = stack([admitted.assign(start=admitted["diagnosed"]), planned], ["person", "start"])
    stays["end"] = stays["start"] + 1 + rng.negative_binomial(2, 0.33, len(stays))
    stays = stays.sort_values(["person", "start", "end"])
    busy_until = stays.groupby("person")["end"].cummax().groupby(stays["person"]).shift(fill_value=0)
    return clip_to_record(stays[stays["start"] > busy_until], people)


def _indicated(blueprint: Blueprint, role: str) -> pd.DataFrame:
    return blueprint.indications[blueprint.indications["drug"].isin(blueprint.drugs_with_role(role))]


def _prescribe(
    blueprint: Blueprint, role: str, needs: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    options = needs.merge(_indicated(blueprint, role), on="disease")
    return by_chance(options, options["chance"], rng)


def _short_courses(blueprint: Blueprint, flares: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Worse flares are treated more often, mostly from the day of diagnosis."""
    options = flares.merge(_indicated(blueprint, "short_course"), on="disease")
    given = by_chance(options, options["chance"] * options["severity"] ** 0.5, rng)
    wait = np.where(rng.random(len(given)) < 0.7, 0, rng.integers(1, 8, len(given)))
    start = given["diagnosed"] + wait
    return given.assign(start=start, end=start + rng.choice([5, 7, 10, 14, 21], len(given)) - 1)


def _maintenance(blueprint: Blueprint, illnesses: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Months of refills, from the diagnosis or any later day. Some began before the record did."""
    given = _prescribe(blueprint, "maintenance", illnesses, rng)
    later = rng.integers(given["start"], given["end"], endpoint=True)
    start = np.where(rng.random(len(given)) < 0.3, given["start"] + rng.integers(3, 15, len(given)), later)
    return given.assign(start=start, end=start + REFILL_DAYS * rng.geometric(1 / 8, len(given)) - 1)


def _infusions(blueprint: Blueprint, flares: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each cancer gets one regimen, less any drug left out, in three-weekly cycles."""
    members = _indicated(blueprint, "infusion")
    offers = flares.merge(members[["disease", "regimen"]].drop_duplicates(), on="disease")
    chosen = offers.sample(frac=1, random_state=rng).drop_duplicates("flare")
    chosen = chosen.assign(
        start=chosen["diagnosed"] + rng.integers(7, 60, len(chosen)), cycles=rng.integers(3, 9, len(chosen))
    )
    options = chosen.merge(members, on=["disease", "regimen"])
    given = by_chance(options, options["chance"], rng)
    doses = repeat_rows(given, given["cycles"])
    day = doses["start"] + _CYCLE_DAYS * doses["copy"]
    return doses.assign(start=day, end=day)


def _on_offer(blueprint: Blueprint, role: str) -> pd.DataFrame:
    return blueprint.drugs.loc[blueprint.drugs_with_role(role), ["uptake"]].reset_index(names="drug")


def _ward_courses(blueprint: Blueprint, stays: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    options = stays.merge(_on_offer(blueprint, "ward"), how="cross")
    given = by_chance(options, 0.7 * options["uptake"], rng)
    return given.assign(start=np.minimum(given["start"] + rng.geometric(0.6, len(given)) - 1, given["end"]))


def _single_doses(blueprint: Blueprint, people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    options = people[["person", "start", "end"]].merge(_on_offer(blueprint, "single_dose"), how="cross")
    return at_random_days(options, 0.2 * options["uptake"], rng)


def _supportive_care(
    blueprint: Blueprint, stays: pd.DataFrame, infusions: pd.DataFrame, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """Solvents with stays and infusions, and the antiemetic ahead of any nausea."""
    saline, water = blueprint.drugs_with_role("solvent")
    antiemetic = blueprint.drugs_with_role("remedy")[0]
    cycles = infusions.drop_duplicates(["person", "start"])
    covered = by_chance(cycles, 0.5, rng)
    return [
        by_chance(stays, 0.9, rng).assign(drug=saline),
        cycles.assign(drug=saline),
        by_chance(cycles, 0.5, rng).assign(drug=water),
        covered.assign(drug=antiemetic, end=covered["start"] + 2),
    ]
