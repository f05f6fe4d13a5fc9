"""The main job on public data, on both engines. Counts are those of each set's SOURCE.md."""

import pytest

import sequela as sq
from tests.sequela.comparison import assert_same, snapshot

pytestmark = pytest.mark.slow

SYNTHEA_27 = {"person": 28, "visit_occurrence": 1791, "measurement": 10040, "concept_relationship": 266588}
RECORDS = {
    "omop-synthea27nj/Synthea27Nj_5.4.zip": SYNTHEA_27,
    "omop-synthea27nj/Synthea27NjParquet_5.4.zip": SYNTHEA_27,
    "omop-gibleed": {
        "person": 2694,
        "drug_exposure": 67707,
        "measurement": 44053,
        "observation_period": 5343,
    },
    "omop-mimic-iv-demo": {"person": 100, "condition_occurrence": 16441, "drug_exposure": 18229},
    "omop-synpuf-50": {"person": 50, "note": 170, "drug_exposure": 2140},
    "fhir-synthea-bundles": {"Patient": 90, "Observation": 31486, "MedicationRequest": 3574, "Claim": 7132},
    "fhir-mimic-iv-demo": {"Patient": 100, "Encounter": 275 + 222 + 140, "Condition": 4506 + 545},
}
CELECOXIB, DICLOFENAC, GI_BLEED = 1118084, 1124300, 192671


@pytest.fixture(scope="module")
def finished_run(shared_data, tmp_path_factory):
    runs = {}

    def run(name):
        if name not in runs:
            folder = tmp_path_factory.mktemp("run")
            connection = sq.connect(folder / "public.duckdb")
            runs[name] = connection, connection.run(shared_data / name, out=folder)
        return runs[name]

    return run


@pytest.mark.parametrize("name", RECORDS)
def test_every_record_is_accounted_for(finished_run, name):
    connection, summary = finished_run(name)
    read = {row["record_type"]: row["read"] for row in summary.records}
    assert RECORDS[name].items() <= read.items()
    (run,) = connection.table("run").itertuples()
    assert run.records_read == sum(read.values()) == run.records_kept + run.records_set_aside
    assert run.records_set_aside == len(connection.table("rejected_record"))
    assert summary.report.stat().st_size > 0


@pytest.mark.parametrize("name", RECORDS)
def test_postgresql_gives_duckdbs_results(finished_run, postgres_server, shared_data, tmp_path, name):
    on_postgres = sq.connect(postgres_server.new_database())
    on_postgres.run(shared_data / name, out=tmp_path)
    assert_same(snapshot(finished_run(name)[0]), snapshot(on_postgres))


def test_gibleeds_nsaids_lead_and_cannot_be_told_from_osteoarthritis(finished_run):
    connection, _ = finished_run("omop-gibleed")
    leading = connection.table("adr_signal").nlargest(2, "probability", keep="all")
    pairs = set(zip(leading["drug_concept_id"], leading["reaction_concept_id"], strict=True))
    assert pairs == {(CELECOXIB, GI_BLEED), (DICLOFENAC, GI_BLEED)}
    assert leading["inseparable_from"].str.contains("Osteoarthritis").all()
    cases = connection.table("adr_case")
    for measure in ("belief", "probability"):
        assert cases[measure].max() <= leading[measure].max() + 1e-6


@pytest.mark.parametrize("name", RECORDS)
def test_no_drug_looks_protective_where_episodes_are_as_expected(finished_run, name):
    pairs = finished_run(name)[0].table("adr_signal").query("observed >= expected")
    assert not (pairs["rate_ratio_upper"] < 0.5).any()


@pytest.mark.parametrize("name", ["omop-mimic-iv-demo", "fhir-mimic-iv-demo", "fhir-synthea-bundles"])
def test_a_hundred_patients_mostly_yield_ignorance(finished_run, name):
    pairs = finished_run(name)[0].table("adr_signal")
    assert pairs["is_signal"].mean() < 0.005
    assert (pairs["plausibility"] - pairs["belief"]).median() > 0.5
