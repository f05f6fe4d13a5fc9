"""Blood tests, which drift ahead of some drug reactions and, less, during any stay."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sequela.simulator.blueprint import Blueprint
from sequela.simulator.frames import by_chance, each_day, look_up, repeat_rows


class Lab(NamedTuple):
    name: str
    concept_id: int
    loinc: str
    unit: str
    unit_concept_id: int
    typical: float
    low: float
    high: float
    symptom: str
    drift: float
    """The relative change by the day of a drug-caused `symptom`."""
    ward_drift: float
    """The relative change after a week in hospital, whatever is given there."""


LABS = pd.DataFrame(
    [
        Lab("Platelets", 3024929, "777-3", "10*3/uL", 8848, 280, 150, 450, "Epistaxis", -0.35, -0.08),
        Lab("Hemoglobin", 3000963, "718-7", "g/dL", 8713, 15, 12, 17.5, "Fatigue", -0.14, -0.05),
        Lab("Alanine aminotransferase", 3006923, "1742-6", "U/L", 8645, 22, 7, 56, "Jaundice", 1.2, 0.1),
        Lab("Creatinine", 3016723, "2160-0", "mg/dL", 8840, 0.82, 0.6, 1.2, "Edema", 0.2, -0.04),
    ]
)
_DRIFT_DAYS = 28


def draw_labs(
    blueprint: Blueprint, patients: int, visits: pd.DataFrame, events: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """(person, day, lab, value). Values stay in the normal range, so they add no reactions of their own."""
    days = each_day(visits)
    draws = by_chance(days, np.where(days["inpatient"], 0.7, 0.25), rng)
    draws = draws[["person", "day"]].assign(days_in=draws["copy"])
    results = repeat_rows(draws, np.full(len(draws), len(LABS))).rename(columns={"copy": "lab"})
    typical, low, high, drift, ward_drift = (
        look_up(LABS[name], results["lab"]) for name in ("typical", "low", "high", "drift", "ward_drift")
    )
    personal = rng.normal(0, 0.25, (patients, len(LABS)))[results["person"], results["lab"]]
    noise = rng.normal(0, 0.1, len(results))
    value = (
        typical
        * np.exp((personal + noise) * np.abs(np.log1p(drift)))
        * (1 + drift * _nearness_to_reaction(blueprint, results, events))
        * (1 + ward_drift * np.minimum(results["days_in"] / 7, 1))
    )
    return results.assign(value=np.clip(value, low, high).round(2))


def _nearness_to_reaction(blueprint: Blueprint, results: pd.DataFrame, events: pd.DataFrame) -> np.ndarray:
    """1 on the day of a drug reaction tied to the lab, falling to 0 four weeks before and after."""
    lab_of_symptom = pd.Index(LABS["symptom"]).get_indexer(blueprint.symptoms["name"])
    reactions = events[events["by_drug"]]
    reactions = reactions[["person", "day"]].assign(lab=lab_of_symptom[reactions["symptom"]])
    near = results.reset_index(names="result").merge(
        reactions, on=["person", "lab"], suffixes=("", "_of_reaction")
    )
    nearness = np.zeros(len(results))
    closeness = 1 - (near["day"] - near["day_of_reaction"]).abs() / _DRIFT_DAYS
    np.maximum.at(nearness, near["result"].to_numpy(), closeness.to_numpy())
    return nearness
