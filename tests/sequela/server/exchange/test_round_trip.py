"""`sequela serve`, in its own process, subscribed to an independent FHIR server."""

import httpx
import pytest

from fhir_adapter.findings.identity import person_id_in
from tests.fhir_servers import eventually, free_port, patient
from tests.server_process import ServerProcess

pytestmark = pytest.mark.slow

VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"


def test_a_prescription_and_a_symptom_come_back_as_a_detected_issue(scored, sekmet, harm, tmp_path):
    config, port = tmp_path / "sequela.toml", free_port()
    # No timer comes due, so all that follows is driven by notifications.
    config.write_text(
        f"""
        [fhir]
        url = "{sekmet.url}"
        endpoint = "http://127.0.0.1:{port}/fhir"
        send_findings = true
        types = ["Patient", "MedicationRequest", "Condition", "AdverseEvent"]
        poll_seconds = 3600
        """
    )
    server = ServerProcess(scored, "--config", config)
    server.port = port

    def issues(status):
        return [each for each in sekmet.all("DetectedIssue") if each["status"] == status]

    def state():
        return httpx.get(f"{server.url}/api/exchange", headers=server.headers, timeout=60).json()

    with server:
        eventually(lambda: set(state()["subscriptions"].values()) == {"active"})
        subscriptions = {each["id"] for each in sekmet.all("Subscription")}
        ada, order, symptom = harm.story("ada")
        sekmet.put(ada, order, symptom)

        (issue,) = eventually(lambda: issues("preliminary"))
        assert issue["patient"] == {"reference": "Patient/ada"}
        assert issue["implicated"] == [{"reference": "MedicationRequest/ada-order", "display": harm.drug}]
        assert issue["evidence"][0]["detail"][0]["reference"] == "Condition/ada-symptom"
        eventually(lambda: state()["findings"] == {"sent": 1})

        # Its own AdverseEvent has been notified back to it. Were that evidence, the finding would stand.
        sekmet.put(
            symptom
            | {"verificationStatus": {"coding": [{"system": VERIFICATION, "code": "entered-in-error"}]}}
        )
        eventually(lambda: state()["findings"] == {})
        assert [each["id"] for each in issues("entered-in-error")] == [issue["id"]]
        assert sekmet.all("AdverseEvent") == []

        # What happens while it is dead is caught up, under the same subscriptions.
        server.kill()
        sekmet.put(*harm.story("bea"))
        server.start()
        (issue,) = eventually(lambda: issues("preliminary"))
        assert issue["patient"] == {"reference": "Patient/bea"}
        eventually(lambda: {each["status"] for each in sekmet.all("Subscription")} == {"active"})
        assert {each["id"] for each in sekmet.all("Subscription")} == subscriptions
        assert "ada" not in server.log.split() and "Patient/" not in server.log


def test_a_topics_id_only_event_is_fetched(sekmet, new_file, tmp_path):
    config, port = tmp_path / "sequela.toml", free_port()
    config.write_text(
        f"""
        [fhir]
        url = "{sekmet.url}"
        endpoint = "http://127.0.0.1:{port}/fhir"
        topics = ["http://sekmet.dev/fhir/SubscriptionTopic/patient-change"]
        content = "id-only"
        types = ["Patient"]
        poll_seconds = 3600
        """
    )
    server = ServerProcess(new_file(), "--config", config)
    server.port = port
    with server, server.client() as client:
        eventually(lambda: "active" in client.get("/api/exchange").json()["subscriptions"].values())
        eventually(lambda: not client.get("/api/inbox").json())
        sekmet.put(patient("ada"))
        eventually(lambda: client.get(f"/patients/{person_id_in('', 'ada')}").is_success)
