"""Turn MIMIC-IV's labevents into MEASUREMENT rows for a MIMIC CDM that Sequela has loaded.

    python examples/mimic_labs.py HOSP_FOLDER --db sequela.duckdb --out labs
    sequela load labs --db sequela.duckdb

For a CDM that came from FHIR, add `--fhir-patients MimicPatient.ndjson.gz`. The same recipe suits any table
of results: find each row's person, and keep the test's name, specimen, value, unit and reference range.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd

import sequela as sq

LAB_TYPE_CONCEPT_ID = 32856


def omop_person_ids(db: str) -> pd.Series:
    """The person of each `subject_id`, which the OMOP edition keeps as the person's source value."""
    persons = sq.connect(db).table("cdm.person")
    return persons.dropna(subset="person_source_value").set_index("person_source_value")["person_id"]


def fhir_person_ids(db: str, patients_file: Path) -> pd.Series:
    """The person of each `subject_id`, which the FHIR edition has only as the Patient's identifier."""
    patients = pd.read_json(patients_file, lines=True, dtype=False)
    patients["subject_id"] = [identifiers[0]["value"] for identifiers in patients["identifier"]]
    persons = sq.connect(db).table("fhir_person")
    return patients.merge(persons, left_on="id", right_on="patient_id").set_index("subject_id")["person_id"]


def measurements(events: pd.DataFrame, items: pd.DataFrame, person_ids: pd.Series) -> pd.DataFrame:
    """A MEASUREMENT row for each result of a loaded person. Sequela assigns the visit by date."""
    results = events.merge(items, on="itemid").join(person_ids, on="subject_id", how="inner")
    # MIMIC calls both the blood and the urine test "Glucose", and only the blood test may make a reaction.
    tests = zip(results["label"], results["fluid"], strict=True)
    names = [label if fluid == "Blood" or fluid in label else f"{label}, {fluid}" for label, fluid in tests]
    return pd.DataFrame(
        {
            "measurement_id": results["labevent_id"],
            "person_id": results["person_id"],
            "measurement_concept_id": 0,
            "measurement_source_value": names,
            "measurement_date": results["charttime"].str[:10],
            "measurement_datetime": results["charttime"],
            "measurement_type_concept_id": LAB_TYPE_CONCEPT_ID,
            "value_as_number": results["valuenum"],
            "unit_source_value": results["valueuom"],
            "range_low": results["ref_range_lower"],
            "range_high": results["ref_range_upper"],
        }
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds labevents.csv.gz and d_labitems.csv.gz")
    parser.add_argument("--db", default="sequela.duckdb", help="the database that holds the patients")
    parser.add_argument("--fhir-patients", type=Path, help="the Patient NDJSON file, if they came from FHIR")
    parser.add_argument("--out", type=Path, default=Path("labs"), help="the folder for measurement.csv")
    given = parser.parse_args(arguments)

    events, items = (
        pd.read_csv(given.folder / f"{table}.csv.gz", dtype=str, keep_default_na=False)
        for table in ("labevents", "d_labitems")
    )
    ids = fhir_person_ids(given.db, given.fhir_patients) if given.fhir_patients else omop_person_ids(given.db)
    rows = measurements(events, items, ids)
    if rows.empty:
        parser.error(
            "none of these patients is in the database; if they came from FHIR, give --fhir-patients"
        )
    given.out.mkdir(parents=True, exist_ok=True)
    rows.to_csv(given.out / "measurement.csv", index=False)
    print(f"Wrote {len(rows):,} results to {given.out}; {len(events) - len(rows):,} have no person or test.")


if __name__ == "__main__":
    main()
