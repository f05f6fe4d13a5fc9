"""Order the ICU stays of PhysioNet Challenge 2012 by severity, and follow the order to its two ends.

    python examples/icu_trajectory.py DATA_FOLDER --out trajectory

This follows the chest X-ray study in the ehrapy paper (Heumos et al. 2024), with measures of organ function
for images. The root is a typical stay with a SOFA score of 0. Deaths play no part, and check the order.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import sequela as sq

LABS = ["BUN", "Creatinine", "Bilirubin", "AST", "ALT", "Lactate", "Platelets", "WBC", "Urine"]
SIGNS = ["GCS", "HR", "HCO3"]


def trace(folder: Path) -> AnnData:
    stays = sq.dt.physionet2012(folder)[:, LABS + SIGNS].copy()
    sq.pp.log_norm(stays, vars=LABS)
    sq.pp.winsorize(stays)
    sq.pp.scale_norm(stays)
    sq.pp.knn_impute(stays)
    sq.pp.neighbors(stays, n_neighbors=30)
    sq.tl.draw_graph(stays)
    sq.tl.leiden(stays)
    sq.tl.paga(stays)
    sq.tl.dpt(stays, root={"SOFA": 0})

    # The end states are the clusters with the worst kidneys and the worst livers.
    means = stays.to_df().groupby(stays.obs["leiden"], observed=True).mean()
    failing = {means["Creatinine"].idxmax(): "kidney failure", means["AST"].idxmax(): "liver injury"}
    stays.obs["state"] = stays.obs["leiden"].map(failing)
    sq.tl.fate_probabilities(stays, "state", list(failing.values()))
    return stays


def main(folder: Path, out: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The outcomes in each fifth of pseudotime, and the three leading drivers of each fate."""
    stays = trace(folder)
    drivers = sq.tl.fate_drivers(stays).groupby("fate").head(3)
    sq.pl.draw_graph(stays, ["dpt_pseudotime", "SOFA", "state"], save=out / "pseudotime.png")
    sq.pl.paga(stays, color="In-hospital_death", save=out / "clusters.png")
    sq.pl.fate_probabilities(stays, "draw_graph_fa", save=out / "fates.png")
    sq.pl.dpt_timeseries(stays, save=out / "features.png")
    fifths = pd.qcut(stays.obs["dpt_pseudotime"], 5, np.arange(1, 6)).rename("fifth of pseudotime")
    return stays.obs.groupby(fifths, observed=True)[["SOFA", "In-hospital_death"]].mean(), drivers


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Order the PhysioNet 2012 ICU stays by severity.")
    parser.add_argument("folder", type=Path, help="holds set-a and Outcomes-a.txt")
    parser.add_argument("--out", type=Path, default=Path("trajectory"), help="folder for the plots")
    for table in main(**vars(parser.parse_args())):
        print(table.round(2).to_string(), end="\n\n")
