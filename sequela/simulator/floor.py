"""The true laws, confined to what the records hold: about the best that any method could do on a case."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sequela.simulator.blueprint import YEAR, Blueprint
from sequela.simulator.curves import WHILE_PRESENT, Curve
from sequela.simulator.histories import DIAGNOSIS_DELAYS, Histories

_LONGEST_DELAY = len(DIAGNOSIS_DELAYS) - 1


def as_recorded(blueprint: Blueprint, histories: Histories) -> tuple[Blueprint, Histories]:
    """Each hidden fact is replaced by its average: frailty, and each flare's severity and first day.

    A flare that was neither coded nor treated becomes a steady hazard for all who are open to its disease.
    """
    flares = histories.flares
    is_seen = flares["coded"] | flares["treated"]
    unseen_share = (~is_seen[~flares["is_onset"]]).groupby(flares["disease"]).mean()
    unseen_per_day = (blueprint.diseases["flares_per_year"] / YEAR * unseen_share).fillna(0)

    of_flares = blueprint.effects_of("flare")
    is_acute = (blueprint.diseases["kind"] == "acute")[of_flares["cause"]].to_numpy()
    areas = np.array([curve.onset.sum() for curve in of_flares["curve"]])
    steady = of_flares.assign(
        trigger=np.where(is_acute, "always", "illness"),
        cause=np.where(is_acute, 0, of_flares["cause"]),
        size=of_flares["size"] * areas * unseen_per_day[of_flares["cause"]].to_numpy(),
        curve=WHILE_PRESENT,
    )
    blurred = of_flares.assign(curve=[_before_diagnosis(curve) for curve in of_flares["curve"]])
    effects = pd.concat([blueprint.effects.drop(of_flares.index), blurred, steady], ignore_index=True)

    seen = flares[is_seen].assign(start=flares["diagnosed"] - _LONGEST_DELAY, severity=1.0)
    people = histories.people.assign(frailty=histories.people["frailty"].mean())
    return replace(blueprint, effects=effects), replace(histories, flares=seen, people=people)


def _before_diagnosis(curve: Curve) -> Curve:
    """A flare's mean course, from the earliest day on which it can have begun."""
    return replace(curve, onset=np.convolve(curve.onset, DIAGNOSIS_DELAYS[::-1])[: len(curve.onset)])
