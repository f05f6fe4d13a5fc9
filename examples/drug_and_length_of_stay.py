"""Whether a drug ordered on the first day changes the length of stay, in the MIMIC-IV demo.

    python examples/drug_and_length_of_stay.py DATA_FOLDER [FIGURE_FOLDER]

It shows the method. With 100 patients and a crude measure of severity, it is no evidence on these drugs: the
refuters test the estimator, and cannot show that the graph holds every confounder.
"""

import sys
from pathlib import Path

import pandas as pd

import sequela as sq

DRUGS = {"Vancomycin": "vancomycin", "Cephalosporins": "^cef|^ceph", "Furosemide": "furosemide"}
CONFOUNDERS = ["age", "planned", "from_emergency_room", "transferred", "other_drugs"]
DAY = pd.Timedelta(days=1)


def read_stays(data_folder: str) -> pd.DataFrame:
    folder = min(Path(data_folder).rglob("prescriptions.csv*")).parent
    admissions = pd.read_csv(folder / "admissions.csv.gz", parse_dates=["admittime", "dischtime"])
    stays = admissions.merge(pd.read_csv(folder / "patients.csv.gz")).set_index("hadm_id")
    # Counting only the first day's orders, in stays that outlast it, keeps long stays from collecting drugs.
    stays = stays[stays["dischtime"] > stays["admittime"] + DAY]
    orders = pd.read_csv(folder / "prescriptions.csv.gz", parse_dates=["starttime"])
    orders = orders[orders["starttime"] < orders["hadm_id"].map(stays["admittime"]) + DAY]
    is_drug = {name: orders["drug"].str.contains(pattern, case=False) for name, pattern in DRUGS.items()}
    others = orders[~pd.DataFrame(is_drug).any(axis=1)].groupby("hadm_id")["drug"].nunique()
    return pd.DataFrame(
        {
            "person_id": stays["subject_id"],
            "days in hospital": (stays["dischtime"] - stays["admittime"]) / DAY,
            "age": stays["anchor_age"] + stays["admittime"].dt.year - stays["anchor_year"],
            "planned": stays["admission_type"].str.contains("ELECTIVE|SAME DAY"),
            "from_emergency_room": stays["edregtime"].notna(),
            "transferred": stays["admission_location"].str.contains("TRANSFER"),
            "other_drugs": others.reindex(stays.index, fill_value=0),
            **{name: stays.index.isin(orders["hadm_id"][chosen]) for name, chosen in is_drug.items()},
        }
    )


def main(data_folder: str, figure_folder: str = "figures") -> dict:
    stays, figures, outcome = sq.read_table(read_stays(data_folder)), Path(figure_folder), "days in hospital"
    effects = {}
    for drug in DRUGS:
        graph = [(drug, outcome), *((cause, effect) for cause in CONFOUNDERS for effect in (drug, outcome))]
        effects[drug] = sq.tl.causal_inference(stays, graph, drug, outcome)
        print(effects[drug].summary(), end="\n\n")

    first, *others = effects.values()
    sq.pl.causal_effect(first, other=others, save=figures / "drug_effects.png")
    sq.pl.causal_refutations(first, save=figures / "drug_refutations.png")
    balance = sq.tl.covariate_balance(stays, first.treatment, covariates=CONFOUNDERS)
    sq.pl.love_plot(balance, save=figures / "drug_balance.png")
    overlap = sq.tl.positivity_check(stays, first.treatment, covariates=CONFOUNDERS)
    sq.pl.propensity_overlap(overlap, save=figures / "drug_overlap.png")
    return effects


if __name__ == "__main__":
    main(*sys.argv[1:])
