import json
from collections import Counter
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

import sequela as sq
from fhir_adapter.client.errors import FhirServerError
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.findings.files import write_findings
from fhir_adapter.findings.identity import FINDING_TYPES, person_id_in
from fhir_adapter.findings.reading import read_findings
from fhir_adapter.findings.resources import resources_of
from fhir_adapter.findings.sending import Sender
from omop_adapter.errors import InputError
from sequela.cli import app
from tests.fhir_servers import Reply, patient

pytestmark = pytest.mark.slow


def notify(client, *resources):
    bundle = {
        "resourceType": "Bundle",
        "type": "collection",
        "entry": [{"resource": each} for each in resources],
    }
    client.post("/fhir", json=bundle).raise_for_status()
    client.hospital.worker.drain()


def delete(client, *resources):
    for each in resources:
        client.delete(f"/fhir/{each['resourceType']}/{each['id']}").raise_for_status()
    client.hospital.worker.drain()


def finding_of(client, patient_id):
    with client.hospital.reading() as db:
        return next(read_findings(db, [person_id_in("", patient_id)]), None)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def send(client):
    """Sends the findings of one patient, as a process that has just started would."""

    def run(server, person_id, source_name="", **how):
        with FhirClient(FhirServerSettings(server.url, retries=0)) as fhir:
            sender = Sender(fhir, source_name, client.hospital.reading, client.hospital.appending)
            return sender.apply(sender.changes([person_id], **how))

    return run


def test_findings_are_the_cases_written_back_to_the_cdm(client, rows, tmp_path):
    with client.hospital.reading() as db:
        (written,) = write_findings(db, tmp_path)
    observed = [row for row in rows(client, "cdm.observation") if row["observation_concept_id"] == 441207]
    assessments = read_lines(tmp_path / "RiskAssessment.ndjson")
    assert written.standing == len(observed) == len(assessments) > 0
    assert {len(read_lines(tmp_path / f"{name}.ndjson")) for name in FINDING_TYPES} == {len(observed)}
    percentages = sorted(each["prediction"][0]["probabilityDecimal"] for each in assessments)
    assert percentages == pytest.approx(
        sorted(min(100 * row["value_as_number"], 99) for row in observed), abs=0.51
    )
    named = Counter(
        each["subject"]["identifier"]["value"] for each in assessments if "identifier" in each["subject"]
    )
    assert named <= Counter(str(row["person_id"]) for row in observed)


def test_files_repeat_exactly_and_then_show_a_withdrawal(client, harm, tmp_path):
    def export():
        with client.hospital.reading() as db:
            (written,) = write_findings(db, tmp_path)
        return written.withdrawn, {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    story = harm.story("filed")
    notify(client, *story)
    finding = finding_of(client, "filed")
    assert export() == export()
    delete(client, story[2])
    assert export() == export()
    statuses = {each["id"]: each["status"] for each in read_lines(tmp_path / "DetectedIssue.ndjson")}
    assert statuses[finding.finding_id] == "entered-in-error"
    (deleted,) = read_lines(tmp_path / "deleted.ndjson")
    assert (
        deleted["entry"][0]["request"]["url"].partition("/")[2]
        not in (tmp_path / "AdverseEvent.ndjson").read_text()
    )


@pytest.mark.parametrize("name", ["AdverseEvent", "deleted"])
def test_files_of_others_are_never_replaced(client, tmp_path, name):
    (theirs := tmp_path / f"{name}.ndjson").write_text('{"resourceType": "AdverseEvent", "id": "theirs"}')
    with client.hospital.reading() as db, pytest.raises(InputError, match="another folder"):
        write_findings(db, tmp_path)
    assert list(tmp_path.iterdir()) == [theirs]


def test_a_finding_is_never_evidence_even_under_another_id(client, harm):
    story = harm.story("echo")
    notify(client, *story)
    own = resources_of(finding_of(client, "echo"), datetime.now(UTC))
    notify(client, *own, own[0] | {"id": "copied"})
    delete(client, story[2])
    assert finding_of(client, "echo") is None
    # The same event from a clinician does count.
    notify(client, {key: value for key, value in own[0].items() if key != "identifier"} | {"id": "reported"})
    assert finding_of(client, "echo").evidence == "AdverseEvent/reported"


def test_each_drug_of_a_mix_leads_to_its_resource(client, harm):
    sent = []
    for number, other in enumerate(["Glucose", "Sodium chloride 0.9%", "Sterile water", "Dextrose 5%"]):
        who, order, symptom = harm.story(f"mix{number}")
        parts = [{"itemCodeableConcept": {"text": name}} for name in (other, harm.drug)]
        given = {
            "resourceType": "MedicationStatement",
            "id": f"given{number}",
            "status": "active",
            "subject": order["subject"],
            "effectivePeriod": {"start": order["authoredOn"], "end": "2024-04-30"},
            "contained": [{"resourceType": "Medication", "id": "m", "ingredient": parts}],
            "medicationReference": {"reference": "#m"},
        }
        sent += [who, given, symptom]
    notify(client, *sent)
    for number in range(4):
        event = resources_of(finding_of(client, f"mix{number}"), datetime.now(UTC))[0]
        assert event["suspectEntity"][0]["instance"]["reference"] == f"MedicationStatement/given{number}"


def test_sending_is_idempotent_and_withdrawal_keeps_what_clinicians_added(client, harm, sekmet, send):
    story = harm.story("sent")
    sekmet.put(*story)
    notify(client, *story)
    person_id = finding_of(client, "sent").person_id
    assert [send(sekmet, person_id), send(sekmet, person_id)] == [{"sent": 1}, {}]
    assert [[each["meta"]["versionId"] for each in sekmet.all(name)] for name in FINDING_TYPES] == [["1"]] * 4

    mitigation = [{"action": {"text": "Stopped the drug"}}]
    sekmet.put(sekmet.all("DetectedIssue")[0] | {"mitigation": mitigation})
    delete(client, story[2])
    assert [send(sekmet, person_id), send(sekmet, person_id)] == [{"withdrawn": 1}, {}]
    (issue,), (assessment,), (provenance,) = map(
        sekmet.all, ("DetectedIssue", "RiskAssessment", "Provenance")
    )
    assert issue["status"] == assessment["status"] == "entered-in-error"
    assert sekmet.all("AdverseEvent") == []
    assert "Condition/" not in str([issue, assessment, provenance]) and "AdverseEvent/" not in str(provenance)

    notify(client, story[2] | {"id": "again"})
    assert send(sekmet, person_id) == {"sent": 1}
    (issue,) = sekmet.all("DetectedIssue")
    assert (issue["status"], issue["mitigation"]) == ("preliminary", mitigation)
    assert send(sekmet, person_id, withdraw_all=True) == {"withdrawn": 1}


def test_nothing_is_attached_to_another_person_of_the_same_id(client, harm, sekmet, send, rows):
    notify(client, *harm.story("7"))
    person_id = finding_of(client, "7").person_id
    assert send(sekmet, person_id) == {"refused": 1}
    sekmet.put(patient("7", born="1999-09-09"))
    assert send(sekmet, person_id) == {"refused": 1}
    assert any("another person" in (row["reason"] or "") for row in rows(client, "results.sent_finding"))
    sekmet.put(patient("7"))
    assert send(sekmet, person_id, source_name="another system") == {"withdrawn": 1}
    assert [sekmet.all(name) for name in FINDING_TYPES] == [[]] * 4


@pytest.mark.parametrize("then", ["stands", "goes"])
def test_a_send_that_was_cut_short_is_finished_or_undone(client, harm, scripted, send, then):
    story = harm.story(f"cut-{then}")
    notify(client, *story)
    finding = finding_of(client, story[0]["id"])
    own = resources_of(finding, datetime.now(UTC))
    paths = [f"/fhir/{each['resourceType']}/{each['id']}" for each in own]
    scripted.on(f"GET /fhir/Patient/{finding.patient_id}", story[0])
    scripted.on(f"GET {paths[0]}", own[0])
    scripted.on(f"DELETE {paths[0]}", b"")
    for path in paths:
        scripted.on(f"PUT {path}", *[Reply(status=503)] * (path == paths[1]), b"")
    with pytest.raises(FhirServerError, match="503"):
        send(scripted, finding.person_id)
    scripted.seen.clear()
    if then == "goes":
        delete(client, story[2])
    send(scripted, finding.person_id)
    writes = [(each.method, each.path) for each in scripted.seen if each.method != "GET"]
    assert writes == ([("PUT", path) for path in paths] if then == "stands" else [("DELETE", paths[0])])


def test_the_commands_keep_sources_apart_and_load_nothing_back(scored, simulated, harm, sekmet, tmp_path):
    def command(*words):
        return CliRunner().invoke(app, [*map(str, words), "--db", scored], catch_exceptions=False).output

    sekmet.put(*harm.story("1"))
    (south := tmp_path / "south.json").write_text(json.dumps(harm.story("1")))
    connection, out = sq.connect(scored), tmp_path / "out"
    connection.pull(
        sekmet.url, method="search", types=["Patient", "Condition", "MedicationRequest"], source_name="north"
    )
    connection.load(south, source_name="south")
    connection.adr(leaflets=simulated.leaflets, controls=simulated.controls)
    command("findings", "--out", out)
    (other,) = out.glob("source-south-*")
    assert [
        (folder / "DetectedIssue.ndjson").read_text().count('"Patient/1"') for folder in (out, other)
    ] == [1, 1]
    assert "1 sent" in command("findings", "--send", "--url", sekmet.url)

    before = len(connection.table("cdm.condition_occurrence"))
    loads = [
        connection.load(other, source_name="south"),
        connection.pull(sekmet.url, method="export", types=["AdverseEvent"]).loaded,
    ]
    assert all("Sequela's own" in str(each.reasons) for each in loads)
    assert len(connection.table("cdm.condition_occurrence")) == before
