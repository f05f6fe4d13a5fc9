"""Find strata among the 4,000 ICU stays of PhysioNet Challenge 2012, and say what marks each.

    python examples/patient_strata.py DATA_FOLDER --out strata

This follows the pneumonia study in the ehrapy paper (Heumos et al. 2024). The type of ICU, the severity
scores and the outcomes play no part in the clustering, so they can tell whether the strata mean anything.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd
from anndata import AnnData

import sequela as sq

# Of six blood pressures one is kept, or they would outweigh everything else.
NOT_CLUSTERED = [
    "ICUType",
    "Gender",
    "Height",
    "MechVent",
    "SysABP",
    "DiasABP",
    "MAP",
    "NISysABP",
    "NIDiasABP",
]


def find_strata(folder: Path) -> AnnData:
    stays = sq.dt.physionet2012(folder, columns_obs_only=NOT_CLUSTERED)
    stays = stays[:, stays.to_df().isna().mean().to_numpy() < 0.6].copy()
    stays.layers["measured"] = stays.X.copy()
    sq.pp.quantile_norm(stays)
    sq.pp.scale_norm(stays)
    sq.pp.knn_impute(stays)
    sq.pp.pca(stays, n_comps=15)
    sq.pp.neighbors(stays, use_rep="X_pca")
    sq.tl.leiden(stays, resolution=0.7, key_added="stratum")
    sq.tl.umap(stays)
    # The tests see only what was measured, in its own units, and nothing imputed.
    sq.tl.rank_features_groups(stays, "stratum", num_cols_method="wilcoxon", layer="measured")
    return stays


def describe(stays: AnnData) -> pd.DataFrame:
    best = sq.tl.rank_features_groups_df(stays).groupby("group").head(3)
    markers = best["z"].gt(0).map({True: "high ", False: "low "}) + best["names"]
    by_stratum = stays.obs.groupby("stratum", observed=True)
    return pd.DataFrame(
        {
            "stays": by_stratum.size(),
            "died": by_stratum["In-hospital_death"].mean(),
            "SOFA": by_stratum["SOFA"].mean(),
            "cardiac surgery": by_stratum["ICUType"].agg(
                lambda units: units.eq("Cardiac surgery recovery").mean()
            ),
            "markers": markers.groupby(best["group"]).agg(", ".join),
        }
    )


def main(folder: Path, out: Path) -> pd.DataFrame:
    stays = find_strata(folder)
    sq.pl.umap(stays, ["stratum", "ICUType", "SOFA"], save=out / "map.png")
    sq.pl.rank_features_groups_dotplot(stays, layer=None, dendrogram=True, save=out / "markers.png")
    return describe(stays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Find strata among the PhysioNet 2012 ICU stays.")
    parser.add_argument("folder", type=Path, help="holds set-a and Outcomes-a.txt")
    parser.add_argument("--out", type=Path, default=Path("strata"), help="folder for the plots")
    print(main(**vars(parser.parse_args())).round(2).to_string())
