import pandas as pd
import pytest

import sequela as sq
from dst.adr.candidates import CandidateSettings, build_candidates
from examples import mimic_labs
from omop_adapter.database import Database
from omop_adapter.events import build_events

pytestmark = pytest.mark.slow

EDITIONS = {
    "omop": "omop-mimic-iv-demo/person.csv.gz",
    "fhir": "fhir-mimic-iv-demo/MimicPatient.ndjson.gz",
}


@pytest.fixture(scope="module")
def labs(shared_data):
    return shared_data / "mimic-iv-demo-labs"


@pytest.fixture(scope="module")
def kidney_injuries(labs):
    """Creatinine results that meet KDIGO's criteria, found with pandas from the native table."""
    results = pd.read_csv(labs / "labevents.csv.gz", parse_dates=["charttime"])
    results = results[results["itemid"].isin([50912, 52024])].dropna(subset="valuenum")
    pairs = results.merge(results, on="subject_id", suffixes=("", "_before"))
    hours = (pairs["charttime"] - pairs["charttime_before"]) / pd.Timedelta(hours=1)
    rose = (hours <= 48) & ((pairs["valuenum"] - pairs["valuenum_before"]).round(6) >= 0.3)
    multiplied = (hours <= 168) & ((pairs["valuenum"] - 1.5 * pairs["valuenum_before"]).round(6) >= 0)
    return pairs[(hours > 0) & (rose | multiplied)]


@pytest.mark.parametrize("edition", EDITIONS)
def test_labs_join_either_edition_and_date_kidney_injuries(
    edition, shared_data, labs, kidney_injuries, tmp_path
):
    db, out = str(tmp_path / "mimic.duckdb"), tmp_path / "labs"
    patients = shared_data / EDITIONS[edition]
    sq.connect(db).load(patients)
    options = ["--fhir-patients", str(patients)] if edition == "fhir" else []
    mimic_labs.main([str(labs), "--db", db, "--out", str(out), *options])
    sq.connect(db).load(out)
    # As published: without the shipped rule that passes over patients whose creatinine starts at 4 or more.
    rules = tmp_path / "kdigo.csv"
    rules.write_text(
        "reaction,lab,test,threshold,normal,within_hours\n"
        "AKI,creatinine,rises_by,0.3,99,48\nAKI,creatinine,rises_times,1.5,99,168\n"
    )
    database = Database(db)
    with database.transaction():
        assert database.count("cdm.measurement") == 107_727
        build_events(database)
        build_candidates(database, CandidateSettings(lab_thresholds=rules))
        onsets = database.read("work.lab_onset").to_pandas()
        episodes = database.read("work.reaction_episode").to_pandas()

    assert set(onsets["source_id"]) <= set(kidney_injuries["labevent_id"])
    firsts = kidney_injuries.sort_values("charttime").drop_duplicates("subject_id")
    assert set(firsts["labevent_id"]) <= set(episodes["source_id"])
    assert episodes["person_id"].nunique() == len(firsts)
    admissions = kidney_injuries.loc[kidney_injuries["labevent_id"].isin(onsets["source_id"]), "hadm_id"]
    assert admissions.nunique() > 0.9 * kidney_injuries["hadm_id"].nunique()


def test_patients_from_fhir_need_their_file(shared_data, labs, tmp_path, capsys):
    db = str(tmp_path / "mimic.duckdb")
    sq.connect(db).load(shared_data / EDITIONS["fhir"])
    with pytest.raises(SystemExit):
        mimic_labs.main([str(labs), "--db", db, "--out", str(tmp_path)])
    assert "give --fhir-patients" in capsys.readouterr().err
