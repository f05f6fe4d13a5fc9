"""Survival of ICU patients by their blood urea nitrogen, in PhysioNet Challenge 2012.

python examples/survival_by_biomarker.py DATA_FOLDER [FIGURE_FOLDER]
"""

import sys
from pathlib import Path

import pandas as pd

import sequela as sq

MEASURED_DAYS, FOLLOWED_DAYS = 2, 363


def main(data_folder: str, figure_folder: str = "figures") -> dict:
    stays = sq.dt.physionet2012(data_folder)
    # Urea is averaged over the first two days, so follow-up starts then, among those still alive.
    stays.obs["days"] = stays.obs["Survival"] - MEASURED_DAYS
    stays = stays[~(stays.obs["days"] < 0)].copy()
    # A stay with no recorded death is taken to have survived the year.
    stays.obs["died"] = stays.obs["days"] <= FOLLOWED_DAYS
    stays.obs["days"] = stays.obs["days"].where(stays.obs["died"], FOLLOWED_DAYS)
    bands = ["Up to 20 mg/dL", "20 to 40 mg/dL", "Over 40 mg/dL"]
    stays.obs["Urea"] = pd.cut(sq.to_frame(stays)["BUN"], [0, 20, 40, float("inf")], labels=bands)

    curves = sq.tl.kaplan_meier(stays, "days", "died", groupby="Urea", missing="drop")
    test = sq.tl.logrank_test(stays, "days", "died", groupby="Urea", missing="drop")
    model = sq.tl.cox_ph(stays, "days", "died", formula="Urea + Age + Gender + ICUType", missing="drop")
    sq.tl.cox_ph_adjusted_curves(stays, model, "Urea")

    figures, labels = Path(figure_folder), {"xlabel": "Days from the third ICU day", "ylabel": "Share alive"}
    sq.pl.kaplan_meier(curves, save=figures / "urea_survival.png", **labels)
    sq.pl.cox_ph_adjusted_curves(stays, save=figures / "urea_survival_adjusted.png", **labels)
    for band, curve in curves.items():
        print(f"{band}: {curve.predict(FOLLOWED_DAYS):.0%} of {len(curve.durations):,} alive after a year")
    print(f"Log-rank p = {test.p_value:.1g}\n{model.hazard_ratios_.round(2).to_string()}")
    return {"curves": curves, "test": test, "model": model}


if __name__ == "__main__":
    main(*sys.argv[1:])
