"""How much each kind of data adds to a model of death after intensive care, in the MIMIC-II catheter study.

python examples/cox_risk_model.py DATA_FOLDER [FIGURE_FOLDER]
"""

import sys
from pathlib import Path

import sequela as sq

# Each model adds these to the one before. Numbers are per standard deviation.
ADDED = {
    "Age and sex": "standardize(age) + gender_num",
    "and diagnoses": "chf_flg + afib_flg + liver_flg + copd_flg + stroke_flg + mal_flg",
    "and first labs": "standardize(log(bun_first)) + standardize(hgb_first) + standardize(wbc_first)",
}
NAMES = [
    *("Age", "Male", "Heart failure", "Atrial fibrillation", "Liver disease", "COPD", "Stroke", "Cancer"),
    *("Urea, logarithm", "Haemoglobin", "White cells"),
]


def main(data_folder: str, figure_folder: str = "figures") -> dict:
    patients = sq.dt.mimic_2(data_folder)
    table = sq.to_frame(patients)
    patients.obs["died"] = table["censor_flg"] == 0
    # The same patients for every model, so that their C-indices can be compared.
    patients = patients[
        table[["gender_num", "bun_first", "hgb_first", "wbc_first"]].notna().all(axis=1)
    ].copy()

    terms, c_indices = [], {}
    for name, added in ADDED.items():
        terms.append(added)
        index = sq.tl.cox_ph_cross_validate(patients, "mort_day_censored", "died", formula=" + ".join(terms))
        print(f"{name}: held-out C-index {index.value:.3f} ({index.ci_lower:.3f} to {index.ci_upper:.3f})")
        c_indices[name] = index

    model = sq.tl.cox_ph(patients, "mort_day_censored", "died", formula=" + ".join(terms))
    check = sq.tl.cox_ph_assumptions(patients, model)
    print("Hazard ratios that change with time:", ", ".join(check.index[check["violated"]]) or "none")
    sq.pl.cox_ph_forestplot(patients, labels=NAMES, save=Path(figure_folder, "risk_factors.png"))
    sq.pl.cox_ph_assumptions(model, save=Path(figure_folder, "risk_factors_through_time.png"))
    return {"c_indices": c_indices, "model": model, "check": check}


if __name__ == "__main__":
    main(*sys.argv[1:])
