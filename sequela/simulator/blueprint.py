"""The laws of one hospital: who is given which drug, and what causes which symptom.

Drugs, diseases and symptoms are referred to by their row number in the blueprint's frames.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sequela.simulator import catalogue
from sequela.simulator.curves import WHILE_PRESENT, Curve, drug_curve, flare_curve
from sequela.simulator.settings import HospitalSettings

YEAR = 365.25

# How each kind of drug is used, with the days that a course typically lasts.
COURSE_DAYS = {
    "remedy": 4,
    "inseparable": 1,
    "short_course": 10,
    "maintenance": 240,
    "infusion": 1,
    "ward": 5,
    "single_dose": 1,
    "solvent": 1,
}
_ROLE_CYCLE = (
    *("short_course", "maintenance", "infusion") * 2,
    *("short_course", "maintenance", "ward", "single_dose", "short_course"),
)
_SHAPE_SHARES = {"same_day": 0.12, "early": 0.28, "sustained": 0.25, "delayed": 0.2, "lingering": 0.15}
_SHARE_THAT_ADDS = {"adds": 1.0, "scales": 0.0, "mixed": 0.5, "null": 0.0}
_REGIMEN_SIZE = 3
_INTERACTIONS = 3
# An effect spread over more days than this is weaker on each, and a briefer one is stronger.
_REFERENCE_DAYS = 20


@dataclass(frozen=True)
class Blueprint:
    settings: HospitalSettings
    symptoms: pd.DataFrame
    """name, daily_rate, season, peak_day, recorded, note_only"""
    diseases: pd.DataFrame
    drugs: pd.DataFrame
    """name, role, uptake"""
    indications: pd.DataFrame
    """disease, drug, regimen, chance"""
    effects: pd.DataFrame
    """trigger, cause, partner, symptom, form, shape, size, curve.

    `size` is a daily hazard at the curve's top, or for the form "scales" the rate ratio there less 1.
    """

    def drugs_with_role(self, role: str) -> np.ndarray:
        return np.flatnonzero(self.drugs["role"] == role)

    def effects_of(self, trigger: str) -> pd.DataFrame:
        return self.effects[self.effects["trigger"] == trigger]


def draw_blueprint(settings: HospitalSettings, rng: np.random.Generator) -> Blueprint:
    symptoms = _draw_symptoms(settings, rng)
    diseases = pd.DataFrame(catalogue.DISEASES)
    drugs = _draw_drugs(settings.drugs, rng)
    indications = _draw_indications(drugs, diseases, rng)
    effects = _background_effects(symptoms) + _disease_effects(diseases, symptoms, rng)
    if settings.world != "null":
        drug_effects = _drug_effects(settings, drugs, rng)
        effects += drug_effects + _interactions(settings, drugs, indications, drug_effects, rng)
    return Blueprint(settings, symptoms, diseases, drugs, indications, pd.DataFrame(effects))


def _log_uniform(rng: np.random.Generator, lowest: float, highest: float) -> float:
    return float(np.exp(rng.uniform(np.log(lowest), np.log(highest))))


def _draw_symptoms(settings: HospitalSettings, rng: np.random.Generator) -> pd.DataFrame:
    count = settings.symptoms
    names = catalogue.symptom_names(count)
    # A longer list holds rarer symptoms, so that patients are no sicker for it.
    yearly = 0.1 * min(1, (20 / count) ** 0.5) * rng.lognormal(0, 0.6, count)
    note_only = np.where(np.isin(names, catalogue.NEVER_CODED), 1, rng.uniform(0.05, 0.4, count))
    return pd.DataFrame(
        {
            "name": names,
            "daily_rate": yearly / YEAR,
            "season": rng.uniform(0, 0.3, count),
            "peak_day": rng.uniform(0, YEAR, count),
            "recorded": rng.uniform(0.55, 0.9, count),
            "note_only": note_only if settings.notes else 0.0,
        }
    )


def _draw_drugs(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Drug i is the remedy for treated symptom i. Solvents come last, beyond `count`."""
    roles = ["remedy"] * catalogue.TREATED_SYMPTOMS + ["inseparable"]
    roles += [_ROLE_CYCLE[index % len(_ROLE_CYCLE)] for index in range(count - len(roles))]
    roles += ["solvent"] * len(catalogue.SOLVENTS)
    names = [*catalogue.drug_names(count), *catalogue.SOLVENTS]
    uptake = rng.uniform(0.2, 0.65, len(roles)) * min(1, 48 / count) ** 0.75
    return pd.DataFrame({"name": names, "role": roles, "uptake": uptake})


def _draw_indications(drugs: pd.DataFrame, diseases: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    treats = {
        "short_course": np.flatnonzero(diseases["flares_per_year"] > 0),
        "maintenance": np.flatnonzero(diseases["kind"] == "chronic"),
    }
    rows = []
    for role, candidates in treats.items():
        for place, drug in enumerate(np.flatnonzero(drugs["role"] == role)):
            for disease in sorted({candidates[place % len(candidates)], rng.choice(candidates)}):
                rows.append((disease, drug, -1, drugs["uptake"].iat[drug]))
    cancers = np.flatnonzero(diseases["kind"] == "cancer")
    for place, drug in enumerate(np.flatnonzero(drugs["role"] == "infusion")):
        regimen = place // _REGIMEN_SIZE
        rows.append((cancers[regimen % len(cancers)], drug, regimen, rng.uniform(0.7, 0.95)))
    for disease in np.flatnonzero(diseases["kind"] == "treated_at_once"):
        rows += [(disease, drug, -1, 1.0) for drug in np.flatnonzero(drugs["role"] == "inseparable")]
    return pd.DataFrame(rows, columns=["disease", "drug", "regimen", "chance"])


def _effect(trigger: str, cause: int, symptom: int, size: float, curve: Curve, **rest: object) -> dict:
    defaults = {"partner": -1, "form": "background", "shape": ""}
    return (
        {"trigger": trigger, "cause": cause, "symptom": symptom, "size": size, "curve": curve}
        | defaults
        | rest
    )


def _background_effects(symptoms: pd.DataFrame) -> list[dict]:
    """Everyone has each symptom now and then, and three times as often in hospital."""
    return [
        _effect(trigger, 0, symptom, multiple * rate, WHILE_PRESENT)
        for trigger, multiple in (("life", 1), ("stay", 2))
        for symptom, rate in enumerate(symptoms["daily_rate"])
    ]


def _disease_effects(diseases: pd.DataFrame, symptoms: pd.DataFrame, rng: np.random.Generator) -> list[dict]:
    effects = []
    for disease, kind in enumerate(diseases["kind"]):
        mean_days = rng.uniform(3, 12) if kind in ("acute", "chronic") else rng.uniform(20, 45)
        caused = rng.choice(len(symptoms), 3 + len(symptoms) // 50, replace=False)
        for symptom in caused:
            curve = flare_curve(mean_days * rng.uniform(0.7, 1))
            size = _log_uniform(rng, 0.05, 0.35) / curve.onset.sum()
            effects.append(_effect("flare", disease, symptom, size, curve))
        if kind != "acute":
            size = rng.uniform(0.5, 2) * symptoms["daily_rate"].iat[caused[0]]
            effects.append(_effect("illness", disease, caused[0], size, WHILE_PRESENT))
    return effects


def _harmful_pairs(settings: HospitalSettings, drugs: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Rows of (drug, symptom). The inseparable drug is among them, and no remedy causes a treated symptom."""
    weight = np.ones((settings.drugs, settings.symptoms))
    weight[: catalogue.TREATED_SYMPTOMS, : catalogue.TREATED_SYMPTOMS] = 0
    weight[np.flatnonzero(drugs["role"] == "inseparable"), rng.integers(settings.symptoms)] = 1e9
    count = round(settings.causal_share * weight.size)
    cells = rng.choice(weight.size, count, replace=False, p=weight.ravel() / weight.sum())
    return np.column_stack(np.unravel_index(np.sort(cells), weight.shape))


def _drug_effects(settings: HospitalSettings, drugs: pd.DataFrame, rng: np.random.Generator) -> list[dict]:
    effects = []
    for drug, symptom in _harmful_pairs(settings, drugs, rng):
        role = drugs["role"].iat[drug]
        days = COURSE_DAYS[role]
        shape = str(rng.choice(list(_SHAPE_SHARES), p=list(_SHAPE_SHARES.values())))
        if role == "inseparable" or (shape == "sustained" and days == 1):
            shape = "lingering"
        curve = drug_curve(shape, days == 1, rng)
        heights = curve.over_course(days)
        days_at_top = heights.sum() / heights.max()
        if rng.random() < _SHARE_THAT_ADDS[settings.world]:
            form, risk = "adds", _log_uniform(rng, 0.01, 0.1)
            top = risk / min(days_at_top, (days_at_top * _REFERENCE_DAYS) ** 0.5)
        else:
            form, ratio = "scales", _log_uniform(rng, 2, 8)
            top = (ratio - 1) * max(1, _REFERENCE_DAYS / days_at_top) ** 0.5
        size = settings.strength * top / heights.max()
        effects.append(_effect("course", drug, symptom, size, curve, form=form, shape=shape))
    return effects


def _interactions(
    settings: HospitalSettings,
    drugs: pd.DataFrame,
    indications: pd.DataFrame,
    drug_effects: list[dict],
    rng: np.random.Generator,
) -> list[dict]:
    """A maintenance drug and a short course for another disease, each harmless alone."""
    taken = {(effect["cause"], effect["symptom"]) for effect in drug_effects}
    treated = indications.groupby("drug")["disease"].agg(set)
    maintenance, short = (
        drugs[drugs["role"] == role]["uptake"].nlargest(2 * _INTERACTIONS).index
        for role in ("maintenance", "short_course")
    )
    effects: list[dict] = []
    for drug, partner in zip(maintenance, short, strict=False):
        free = [s for s in range(settings.symptoms) if not taken & {(drug, s), (partner, s)}]
        if free and not treated[drug] & treated[partner]:
            size = settings.strength * rng.uniform(0.015, 0.035)
            curve = drug_curve("sustained", False, rng)
            together = {"partner": partner, "form": "adds", "shape": "sustained"}
            effects.append(_effect("overlap", drug, rng.choice(free), size, curve, **together))
    return effects[:_INTERACTIONS]
