import json

import pytest
from typer.testing import CliRunner

import sequela as sq
from fhir_adapter.client.errors import FhirServerError
from omop_adapter.errors import InputError
from sequela.cli import app
from tests.fhir_servers import Reply, condition, eventually, outcome, page, patient, prescription
from tests.server_process import OWNER_TOKEN, ServerProcess

pytestmark = pytest.mark.slow

TYPES = ["Patient", "Condition"]


@pytest.fixture
def file(new_file):
    return sq.connect(new_file())


def conditions(connection):
    return sorted(connection.table("cdm.condition_occurrence")["condition_source_value"])


def exports(scripted, time, **files):
    scripted.on("GET /fhir/$export", Reply(status=202, headers={"Content-Location": "/status"}))
    scripted.on("DELETE /status", Reply(status=202))
    scripted.on("GET /status", {"transactionTime": time} | {role: [{"url": f"/{role}"}] for role in files})
    for role, resources in files.items():
        scripted.on(f"GET /{role}", "\n".join(map(json.dumps, resources)).encode())


@pytest.mark.parametrize("method", ["export", "search"])
def test_a_second_pull_applies_changes_and_deletes(target, sekmet, method):
    connection = sq.connect(target)
    sekmet.put(patient("a"), condition("c1", "a", "rash"), condition("c2", "a", "cough"))
    assert connection.pull(sekmet.url, method=method, types=TYPES, source_name="ehr").method == method
    assert conditions(connection) == ["cough", "rash"]
    sekmet.put(condition("c2", "a", "fever"))
    sekmet.delete("Condition/c1")
    connection.pull(sekmet.url, method=method, types=TYPES)
    assert conditions(connection) == ["fever"]
    assert list(connection.table("fhir_person")["source_name"]) == ["ehr"]


def test_deleted_files_apply_and_since_comes_from_the_cursor(file, scripted):
    exports(scripted, "2024-05-01T12:00:00Z", output=[patient("a"), condition("c", "a")])
    file.pull(scripted.url)
    delete = {"request": {"method": "DELETE", "url": "Condition/c"}}
    exports(
        scripted,
        "2024-05-02T12:00:00Z",
        deleted=[{"resourceType": "Bundle", "type": "transaction", "entry": [delete]}],
    )
    file.pull(scripted.url)
    assert conditions(file) == []
    exports(scripted, "2024-05-03T12:00:00Z")
    assert file.pull(scripted.url, everything=True).loaded is None
    scripted.on("GET /fhir/Group/g/$export", Reply(status=202, headers={"Content-Location": "/status"}))
    file.pull(scripted.url, group="g")
    asked = [each.query.get("_since") for each in scripted.seen if each.path.endswith("$export")]
    assert asked == [None, ["2024-05-01T11:58:00Z"], None, None]


def test_the_cursor_stays_after_a_partial_export_or_a_failed_load(file, scripted):
    exports(scripted, "2024-05-01T12:00:00Z", output=[patient("a")], error=[outcome("too-costly")])
    with pytest.raises(FhirServerError, match="1 too-costly"):
        file.pull(scripted.url)
    assert len(file.table("cdm.person")) == 1
    for broken in (b"<html>Sign in</html>", b'{"resourceType": "Pat'):
        exports(scripted, "2024-05-01T12:00:00Z", output=[patient("a")], deleted=[])
        scripted.on("GET /deleted", broken)
        with pytest.raises(sq.SequelaError, match="deleted-00002"):
            file.pull(scripted.url)
    assert file.table("fhir_cursor").empty


def test_medications_that_an_export_leaves_out_are_read(file, scripted):
    def order(name):
        return prescription(name, "a", None, medicationReference={"reference": f"Medication/{name}"})

    scripted.offer("Patient", "Medication", "MedicationRequest")
    exports(scripted, "2024-05-01T12:00:00Z", output=[patient("a"), order("mix"), order("hidden")])
    listed = [{"type": "MedicationRequest", "url": "/output"}]
    scripted.on("GET /status", {"transactionTime": "2024-05-01T12:00:00Z", "output": listed})
    scripted.on("GET /fhir/$export", Reply(status=404))
    scripted.on("GET /fhir/Patient/$export", Reply(status=202, headers={"Content-Location": "/status"}))
    parts = [{"itemReference": {"reference": f"Medication/{name}"}} for name in ("part", "mix")]
    scripted.on("GET /fhir/Medication/mix", {"resourceType": "Medication", "id": "mix", "ingredient": parts})
    scripted.on(
        "GET /fhir/Medication/part",
        {"resourceType": "Medication", "id": "part", "code": {"text": "warfarin"}},
    )
    scripted.on("GET /fhir/Medication/hidden", Reply(status=403))
    for _ in range(2):
        file.pull(scripted.url)
    assert list(file.table("cdm.drug_exposure")["drug_source_value"]) == ["warfarin"]
    assert scripted.requests("GET /fhir/Patient/$export")[1].query == {
        "_type": ["Patient,MedicationRequest"],
        "_since": ["2024-05-01T11:58:00Z"],
    }
    assert "Medication" not in set(file.table("fhir_cursor")["resource_type"])


def test_without_an_export_it_searches(file, scripted):
    scripted.on("GET /fhir/Patient", json.dumps(page(patient("a"), patient("b")), indent=2).encode())
    scripted.on("GET /fhir/Condition", page())
    with pytest.raises(FhirServerError, match="Could not export"):
        file.pull(scripted.url, method="export")
    assert file.pull(scripted.url).method == "search"
    assert len(file.table("cdm.person")) == 2


def test_a_second_server_is_never_merged_unasked(file, sekmet, scripted):
    sekmet.put(patient("1"))
    file.pull(sekmet.url, types=TYPES)
    exports(scripted, "2024-05-01T12:00:00Z", output=[patient("1", born="1990")])
    with pytest.raises(InputError, match="--source-name"):
        file.pull(scripted.url)
    file.pull(scripted.url, source_name="north")
    assert sorted(file.table("cdm.person")["year_of_birth"]) == [1960, 1990]


def test_a_configured_key_is_not_used_for_another_url(file, sekmet, scripted, tmp_path):
    (config := tmp_path / "sequela.toml").write_text(f'[fhir]\nurl = "{sekmet.url}"')
    with pytest.raises(InputError, match="another FHIR server"):
        file.pull(scripted.url, config=config)
    assert scripted.seen == []


def test_the_command_pulls_through_a_server_that_holds_the_file(tmp_path, new_file, scripted, monkeypatch):
    for name in TYPES:
        scripted.on(f"GET /fhir/{name}", page())
    exports(scripted, "2024-05-01T12:00:00Z", output=[patient("a"), condition("c", "a", "rash")])
    (config := tmp_path / "sequela.toml").write_text(f'[fhir]\nurl = "{scripted.url}"')
    monkeypatch.setenv("SEQUELA_TOKEN", OWNER_TOKEN)
    held = new_file()
    with ServerProcess(held, "--config", config) as server:
        eventually(lambda: scripted.requests("GET /fhir/Condition"))
        result = CliRunner().invoke(app, ["pull", "--server", server.url], catch_exceptions=False)
        assert "2 records read by export, 2 kept" in result.output
    assert conditions(sq.connect(held)) == ["rash"]
    again = CliRunner().invoke(app, ["pull", "--config", str(config), "--db", held], catch_exceptions=False)
    assert "up to 2024-05-01 12:00:00" in again.output
