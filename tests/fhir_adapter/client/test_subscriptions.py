import json

import pytest
from fhir.resources.R4B.subscription import Subscription

from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.client.subscriptions import Receiver, keep_subscribed, unsubscribe
from tests.fhir_servers import Reply, eventually, page, patient

TYPES = ("Patient", "Condition")


@pytest.fixture
def subscribe(elsewhere):
    elsewhere.on("POST /fhir", b"")

    def run(server, token="one", action=None, **settings):
        settings = {"endpoint": elsewhere.url, "types": TYPES} | settings
        with FhirClient(FhirServerSettings(server.url, **settings)) as client:
            return action(client) if action else keep_subscribed(client, Receiver(token, "signing-key"))

    return run


def test_a_restart_renews_the_token_and_adds_no_subscription(sekmet, elsewhere, subscribe):
    subscribe(sekmet)
    before = sekmet.all("Subscription")
    assert subscribe(sekmet) == dict.fromkeys(TYPES, "active")
    assert sekmet.all("Subscription") == before
    subscribe(sekmet, token="two")
    assert {each["id"] for each in sekmet.all("Subscription")} == {each["id"] for each in before}
    sekmet.put(patient("a"))
    (seen,) = eventually(lambda: elsewhere.requests("PUT /fhir/Patient/a"))
    assert seen.headers["Authorization"] == "Bearer two"


@pytest.mark.parametrize("state", [{"status": "error"}, {"status": "off", "end": "2020-01-01T00:00:00Z"}])
def test_a_failed_or_ended_subscription_is_reactivated(sekmet, subscribe, state):
    subscribe(sekmet)
    sekmet.put(sekmet.all("Subscription")[0] | state)
    subscribe(sekmet)
    assert [(each["status"], each.get("end")) for each in sekmet.all("Subscription")] == [
        ("active", None)
    ] * 2


def test_our_spare_subscriptions_go_and_those_of_others_stay(sekmet, subscribe):
    subscribe(sekmet)
    ours = next(each for each in sekmet.all("Subscription") if each["criteria"] == "Patient?")
    sekmet.put(ours | {"id": "double"}, ours | {"id": "theirs", "reason": "Set up by the hospital"})
    subscribe(sekmet, types=("Patient",))
    assert len(sekmet.all("Subscription")) == 2
    assert subscribe(sekmet, action=unsubscribe) == 1
    assert [each["id"] for each in sekmet.all("Subscription")] == ["theirs"]


def test_a_topic_becomes_active_after_its_handshake(sekmet, elsewhere, subscribe):
    topic = "http://sekmet.dev/fhir/SubscriptionTopic/patient-change"
    eventually(lambda: subscribe(sekmet, topics=(topic,), content="id-only") == {topic: "active"})
    assert len(sekmet.all("Subscription")) == 1
    assert b"handshake" in elsewhere.seen[0].body


def created(scripted, subscribe, software):
    scripted.offer(*TYPES, software=software)
    scripted.on("GET /fhir/Subscription", page())
    scripted.on("POST /fhir/Subscription", Reply(status=201))
    subscribe(scripted)
    body = scripted.requests("POST /fhir/Subscription")[0].body
    Subscription.model_validate_json(body)
    return json.loads(body)


def test_hapi_is_asked_for_deletes(scripted, subscribe):
    sent = created(scripted, subscribe, "HAPI FHIR Server")
    url = "http://hapifhir.io/fhir/StructureDefinition/subscription-send-delete-messages"
    assert sent["channel"]["extension"] == [{"url": url, "valueBoolean": True}]
    assert "signing-key" not in str(sent)


def test_medplum_is_asked_for_deletes_and_signatures(scripted, subscribe):
    sent = created(scripted, subscribe, "medplum")
    secret = "https://www.medplum.com/fhir/StructureDefinition/subscription-secret"
    assert {"url": secret, "valueString": "signing-key"} in sent["extension"]
    # Its matcher passes every interaction if none is named, and in older releases only the first one named.
    assert "supported-interaction" not in str(sent)
    assert {
        "url": "https://medplum.com/fhir/StructureDefinition/subscription-max-attempts",
        "valueInteger": 18,
    } in sent["extension"]
    assert (sent["status"], sent["criteria"]) == ("active", "Patient")


def test_a_servers_search_cache_doubles_no_subscription(scripted, subscribe):
    def stored(seen):
        made = (
            scripted.requests("POST /fhir/Subscription")
            if seen.headers["Cache-Control"] == "no-cache"
            else []
        )
        return page(*(json.loads(each.body) | {"id": str(number)} for number, each in enumerate(made)))

    scripted.on("GET /fhir/Subscription", stored)
    scripted.on("POST /fhir/Subscription", Reply(status=201))
    subscribe(scripted)
    subscribe(scripted)
    assert len(scripted.requests("POST /fhir/Subscription")) == len(TYPES)


def test_one_refused_type_stops_no_other(scripted, subscribe):
    scripted.on("GET /fhir/Subscription", page())
    scripted.on("POST /fhir/Subscription", Reply(status=422), Reply(status=201))
    statuses = subscribe(scripted)
    assert "422" in statuses["Patient"]
    assert statuses["Condition"] == "requested"
