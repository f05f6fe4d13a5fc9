"""The main job on data that we did not make, for a pharmacist to read.

    python -m benchmarks.real_data [--keep FOLDER]

Prints the leading pairs and cases of each public set, with SIDER as leaflets. For MIMIC, with its labs, it
also lists the adverse effects that clinicians coded, beside our likeliest case against a drug of that class.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import sequela as sq
from benchmarks.harness import show
from examples import mimic_labs
from omop_adapter.terms.lexicon import builtin_drugs

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
LABS = DATA / "mimic-iv-demo-labs"
FHIR_PATIENTS = DATA / "fhir-mimic-iv-demo" / "MimicPatient.ndjson.gz"
SETS = ("omop-gibleed", "fhir-synthea-bundles", "omop-mimic-iv-demo", "fhir-mimic-iv-demo")
SHOWN = 20
FOUND_PROBABILITY = 0.5

ADVERSE_CODES = r"T(?:3[6-9]|4\d|50)|E9[34]"
# In ICD-10-CM, a sixth character of 1-4 is poisoning and 6 is underdosing; a final S is a sequela.
NO_ADVERSE_EFFECT = r"T.{4}[1-46][AD]$|T.*S$"
# The lexicon's classes that each code prefix blames. The mapping is model-labelled.
BLAMED = {
    ("E9319",): ("Other antibacterial", "Fluoroquinolone", "Antiviral", "Antifungal", "Antiprotozoal"),
    ("E9320",): ("Corticosteroid",),
    ("E9331", "T451"): ("Cytotoxic", "Immunosuppressant", "Targeted cancer treatment"),
    ("E9342", "T4551"): ("Anticoagulant",),
    ("E9347",): ("Blood product",),
    ("E9348",): ("Antiplatelet", "Blood cell growth factor"),
    ("E9352", "T402"): ("Opioid",),
    ("E9353",): ("Antiplatelet", "NSAID"),
    ("E9358",): ("Analgesic", "NSAID"),
    ("E9383",): ("Anesthetic",),
    ("E9393",): ("Antipsychotic",),
    ("E9444", "T501"): ("Diuretic",),
    ("T360",): ("Penicillin antibiotic",),
    ("T361",): ("Cephalosporin", "Carbapenem or monobactam"),
    ("T370",): ("Other antibacterial",),
    ("T427",): ("Antiseizure", "Sedative or hypnotic"),
    ("T465",): ("Angiotensin receptor blocker", "Other cardiovascular"),
    ("T504",): ("Gout treatment",),
    ("T508",): ("Contrast agent",),
}


def run(name: str, folder: Path) -> tuple[sq.Connection, pd.Series | None]:
    """The finished run, and for MIMIC the person of each subject."""
    database = str(folder / f"{name}.duckdb")
    connection = sq.connect(database)
    connection.load(DATA / name)
    persons = None
    if "mimic" in name:
        is_fhir = name.startswith("fhir")
        source = ["--fhir-patients", str(FHIR_PATIENTS)] if is_fhir else []
        mimic_labs.main([str(LABS), "--db", database, "--out", str(folder / "labs"), *source])
        connection.load(folder / "labs")
        persons = (
            mimic_labs.fhir_person_ids(database, FHIR_PATIENTS)
            if is_fhir
            else mimic_labs.omop_person_ids(database)
        )
    connection.run(leaflets=DATA / "adr-sider-noncommercial", out=folder / name)
    return connection, persons


def show_leaders(name: str, pairs: pd.DataFrame, cases: pd.DataFrame) -> None:
    ignorance = (pairs["plausibility"] - pairs["belief"]).median()
    signals = pairs["is_signal"].sum()
    title = f"{name}: {signals} signals in {len(pairs):,} pairs; median ignorance {ignorance:.2f}"
    columns = [
        "drug_name",
        "reaction_name",
        "cases",
        "rate_ratio",
        "belief",
        "probability",
        "is_signal",
        "reason",
    ]
    show(title, columns, pairs.nlargest(SHOWN, "probability")[columns].itertuples(index=False))
    leading = cases.nlargest(SHOWN, "probability").groupby(["drug_name", "reaction_name"], sort=False)
    rows = leading["probability"].agg(["size", "max"]).reset_index().itertuples(index=False)
    show(f"{name}: the {SHOWN} likeliest cases", ["drug", "reaction", "cases", "highest probability"], rows)


def coded_effects(cases: pd.DataFrame, persons: pd.Series) -> Iterator[tuple[str, str, str, float]]:
    """Each coded adverse effect, with the likeliest case in that admission against a drug that it blames."""
    diagnoses = pd.read_csv(LABS / "diagnoses_icd.csv.gz", dtype=str).sort_values("icd_code")
    codes = diagnoses["icd_code"]
    coded = diagnoses[codes.str.match(ADVERSE_CODES) & ~codes.str.match(NO_ADVERSE_EFFECT)]
    admissions = pd.read_csv(LABS / "admissions.csv.gz", dtype=str)
    classes = (
        cases["drug_name"].str.lower().map({each.name.lower(): each.drug_class for each in builtin_drugs()})
    )
    days = cases["event_date"].astype(str)
    for row in coded.merge(admissions, on=["subject_id", "hadm_id"]).itertuples():
        blamed = next((each for prefixes, each in BLAMED.items() if row.icd_code.startswith(prefixes)), ())
        in_stay = (cases["person_id"] == persons[row.subject_id]) & days.between(
            row.admittime[:10], row.dischtime[:10]
        )
        suspects = cases[in_stay & classes.isin(blamed)].nlargest(1, "probability")
        best = next(
            suspects[["drug_name", "reaction_name", "probability"]].itertuples(index=False), ("", "", 0.0)
        )
        yield row.icd_code, *best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, help="keep the databases and reports in this folder")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        for name in options.sets:
            connection, persons = run(name, folder)
            cases = connection.table("adr_case")
            show_leaders(name, connection.table("adr_signal"), cases)
            if persons is not None:
                effects = list(coded_effects(cases, persons))
                suspected = sum(bool(drug) for _, drug, _, _ in effects)
                found = sum(probability >= FOUND_PROBABILITY for *_, probability in effects)
                title = (
                    f"{name}: {len(effects)} coded, {suspected} with such a drug as a suspect, {found} found"
                )
                show(title, ["code", "drug", "reaction", "probability"], effects)


if __name__ == "__main__":
    main()
