"""What was planted, and the imperfect version of it that leaflets tell."""

import numpy as np
import pandas as pd
import pyarrow as pa

from sequela.simulator.blueprint import COURSE_DAYS, Blueprint
from sequela.simulator.catalogue import FIRST_DISEASE_ID, FIRST_DRUG_ID, FIRST_SYMPTOM_ID
from sequela.simulator.frames import look_up

PAIR = ["drug_concept_id", "reaction_concept_id"]

_MOST_CONTROLS = 100


def true_pairs(blueprint: Blueprint) -> pd.DataFrame:
    """One row per drug that causes a symptom by itself."""
    return _describe(blueprint, blueprint.effects_of("course"))


def true_interactions(blueprint: Blueprint) -> pd.DataFrame:
    """One row per two drugs that cause a symptom only together."""
    effects = blueprint.effects_of("overlap")
    return _describe(blueprint, effects).assign(
        other_drug_concept_id=FIRST_DRUG_ID + effects["partner"],
        other_drug_name=look_up(blueprint.drugs["name"], effects["partner"]),
    )


def _describe(blueprint: Blueprint, effects: pd.DataFrame) -> pd.DataFrame:
    """The window holds the middle 90% of the excess hazard of a typical course."""
    roles = look_up(blueprint.drugs["role"], effects["cause"])
    heights = [
        curve.over_course(COURSE_DAYS[role]) for curve, role in zip(effects["curve"], roles, strict=True)
    ]
    windows = [np.searchsorted(np.cumsum(height) / height.sum(), [0.05, 0.95]) for height in heights]
    top = effects["size"] * [height.max() for height in heights]
    return pd.DataFrame(
        {
            "drug_concept_id": FIRST_DRUG_ID + effects["cause"],
            "drug_name": look_up(blueprint.drugs["name"], effects["cause"]),
            "drug_role": roles,
            "reaction_concept_id": FIRST_SYMPTOM_ID + effects["symptom"],
            "reaction_name": look_up(blueprint.symptoms["name"], effects["symptom"]),
            "form": effects["form"],
            "shape": effects["shape"],
            "window_start_day": [window[0] for window in windows],
            "window_end_day": [window[1] for window in windows],
            "peak_daily_hazard": top.where(effects["form"] == "adds"),
            "peak_rate_ratio": (1 + top).where(effects["form"] == "scales"),
        }
    )


def draw_knowledge(blueprint: Blueprint, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Leaflet entries and negative controls.

    Leaflets miss true reactions, and list false ones, above all the symptoms of the disease being treated.
    """
    shape = (blueprint.settings.drugs, blueprint.settings.symptoms)
    chance = np.full(shape, 0.13)
    confounded = blueprint.indications.merge(
        blueprint.effects_of("flare"), left_on="disease", right_on="cause"
    )
    chance[confounded["drug"], confounded["symptom"]] = 0.25
    causal, together = blueprint.effects_of("course"), blueprint.effects_of("overlap")
    chance[causal["cause"], causal["symptom"]] = 0.6
    listed = rng.random(shape) < chance

    harmless = ~listed
    for effects, drug in ((causal, "cause"), (together, "cause"), (together, "partner")):
        harmless[effects[drug], effects["symptom"]] = False
    candidates = np.argwhere(harmless)
    chosen = rng.choice(len(candidates), min(_MOST_CONTROLS, len(candidates) // 7), replace=False)
    first_ids = np.array([FIRST_DRUG_ID, FIRST_SYMPTOM_ID])
    return (
        pd.DataFrame(np.argwhere(listed) + first_ids, columns=PAIR),
        pd.DataFrame(candidates[np.sort(chosen)] + first_ids, columns=PAIR),
    )


def true_causes(
    blueprint: Blueprint,
    events: pd.DataFrame,
    ideal: pd.DataFrame,
    first_person_id: int,
    first_symptom_id: int,
) -> dict[str, pa.Table]:
    """Every symptom, recorded or not, with its cause; and each drug's true share of its hazard."""
    by_disease = look_up(blueprint.effects["trigger"].isin(["flare", "illness"]), events["effect"])
    by_drug = events["by_drug"].to_numpy()
    cause_id = events["cause"].to_numpy() + np.where(by_drug, FIRST_DRUG_ID, FIRST_DISEASE_ID)
    dates = {
        name: pa.array(events[day], pa.int32()).cast(pa.date32())
        for name, day in (("date", "day"), ("earliest_date", "first_day"), ("latest_date", "last_day"))
    }
    symptoms = {
        "symptom_id": first_symptom_id + np.arange(len(events)),
        "person_id": first_person_id + events["person"],
        "reaction_concept_id": FIRST_SYMPTOM_ID + events["symptom"],
        "recorded_as": pa.array(events["recorded_as"], pa.string()),
        **dates,
        "cause": pa.array(np.select([by_drug, by_disease], ["drug", "disease"], "other"), pa.string()),
        "cause_concept_id": pa.array(cause_id, mask=~(by_drug | by_disease)),
    }
    shares = {
        "symptom_id": first_symptom_id + ideal["event"],
        "drug_concept_id": FIRST_DRUG_ID + ideal["drug"],
        "probability": ideal["probability"],
        "floor": ideal["floor"],
    }
    return {"symptoms": pa.table(symptoms), "ideal": pa.table(shares)}
