"""A finding's resources on an independent server."""

import json
from dataclasses import replace

from fhir_adapter.client.answers import Capabilities, ResourceCapability, Rest
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.findings.copies import ServerCopy
from fhir_adapter.findings.identity import FINDING_TYPES, finding_id
from tests.fhir_adapter.findings.test_resources import FINDING
from tests.fhir_servers import Reply, page

# What Medplum declares.
CHOOSES_IDS = Capabilities(
    resource_type="CapabilityStatement",
    rest=(Rest(resource=tuple(ResourceCapability(name, update_create=False) for name in FINDING_TYPES)),),
)
MITIGATION = [{"action": {"text": "Stopped the drug"}}]


def test_a_server_that_chooses_ids_gets_each_resource_once_with_working_references(sekmet):
    other = replace(FINDING, finding_id=finding_id(3, 4))
    with FhirClient(FhirServerSettings(sekmet.url)) as client:
        client.capabilities = CHOOSES_IDS
        for finding in (other, FINDING, replace(FINDING, explanation="Revised.")):
            ServerCopy(client, finding.finding_id).write(finding)
        held = {name: sekmet.all(name) for name in FINDING_TYPES}
        ServerCopy(client, FINDING.finding_id).withdraw()

    assert [len(each) for each in held.values()] == [2] * 4
    (issue,) = [each for each in held["DetectedIssue"] if each["detail"].startswith("Revised.")]
    assert issue["id"] != FINDING.finding_id
    cited = {target["reference"] for each in held["Provenance"] for target in each["target"]}
    assert cited == {f"{name}/{each['id']}" for name in FINDING_TYPES[:3] for each in held[name]}
    assert {each["reference"] for each in issue["evidence"][1]["detail"]} < cited
    assert [each["identifier"]["value"] for each in sekmet.all("AdverseEvent")] == [other.finding_id]
    assert sorted(each["status"] for each in sekmet.all("DetectedIssue")) == [
        "entered-in-error",
        "preliminary",
    ]


def test_a_server_that_ignores_the_search_has_nothing_of_others_withdrawn(scripted):
    for name in FINDING_TYPES:
        scripted.on(f"GET /fhir/{name}", page({"resourceType": name, "id": "theirs"}))
    with FhirClient(FhirServerSettings(scripted.url)) as client:
        client.capabilities = CHOOSES_IDS
        ServerCopy(client, FINDING.finding_id).withdraw()
    assert [each.method for each in scripted.seen] == ["GET"] * 4


def test_a_mitigation_added_between_our_read_and_write_is_kept(scripted):
    def version(number, **more):
        issue = {"resourceType": "DetectedIssue", "id": FINDING.finding_id, "status": "preliminary"}
        return issue | {"meta": {"versionId": number}} | more

    path = f"/fhir/DetectedIssue/{FINDING.finding_id}"
    scripted.on(f"GET {path}", version("1"), version("2", mitigation=MITIGATION))
    scripted.on(f"PUT {path}", lambda seen: Reply(status=412 if seen.headers["If-Match"] == 'W/"1"' else 200))
    with FhirClient(FhirServerSettings(scripted.url)) as client:
        ServerCopy(client, FINDING.finding_id).withdraw()
    assert json.loads(scripted.requests(f"PUT {path}")[-1].body)["mitigation"] == MITIGATION
