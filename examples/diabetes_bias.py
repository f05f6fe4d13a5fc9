"""Bias in the Diabetes-130 data, and in a model of readmission, after Heumos et al. (2024).

    python examples/diabetes_bias.py DATA_FOLDER [OUT_FOLDER]

`docs/reference/models.md` sets the results beside the paper's.
"""

import sys
from pathlib import Path

import pandas as pd

import sequela as sq

COUNTS = ["time_in_hospital", "num_lab_procedures", "num_procedures", "num_medications", "number_diagnoses"]
CATEGORIES = [
    "gender",
    "admission_source_id",
    "max_glu_serum",
    "A1Cresult",
    "insulin",
    "change",
    "diabetesMed",
]
EARLIER_CARE = ["number_outpatient", "number_emergency", "number_inpatient"]
RATES = ["cases", "selection_rate", "false_negative_rate", "balanced_accuracy"]


def main(folder: str, out: str = "diabetes-bias") -> dict[str, pd.DataFrame]:
    visits = sq.dt.diabetes_130(folder, columns_obs_only=["race", "readmitted"])
    table = sq.to_frame(visits).assign(person_id=visits.obs["person_id"])
    table["race"] = (
        visits.obs["race"].astype(object).replace(["Asian", "Hispanic"], "Other").fillna("Unknown")
    )
    table["readmitted"] = visits.obs["readmitted"] == "<30"
    # The paper's version of the data says only whether there was earlier care, and not how much.
    table[EARLIER_CARE] = table[EARLIER_CARE] > 0
    about = ["person_id", "race", "readmitted"]
    table = table.loc[table["gender"] != "Unknown/Invalid", [*about, *COUNTS, *CATEGORIES, *EARLIER_CARE]]
    adata = sq.pp.encode(sq.read_table(table, columns_obs_only=about), autodetect=True)

    results = sq.pp.detect_bias(adata, ["race", "gender"], smd_threshold=0.2, run_feature_importances=False)
    sq.pl.detect_bias(adata, save=Path(out) / "differences.png")

    sq.pp.split_by_patient(adata, test_size=0.5, stratify="readmitted")
    sq.tl.predict_risk(adata, "readmitted", balanced=True, split_key="split", key_added="one threshold")
    sq.tl.mitigate_thresholds(adata, "readmitted", "one threshold", "race", key_added="thresholds by race")
    for prediction in ("one threshold", "thresholds by race"):
        results[prediction] = sq.tl.metrics_by_group(
            adata, "readmitted", prediction, "race", split_key="split"
        )[RATES]
    sq.pl.metrics_by_group(adata, save=Path(out) / "rates.png")
    return results


if __name__ == "__main__":
    for title, result in main(*sys.argv[1:]).items():
        print(f"\n{title}\n{result.head(8).round(2).to_string()}")
