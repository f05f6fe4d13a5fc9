from datetime import UTC, datetime

import pytest

from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from fhir_adapter.notifications import POLL, Message
from omop_adapter.errors import InputError, SequelaError
from sequela.server.exchange.catching_up import Fetcher, Poller
from sequela.server.exchange.subscribing import Subscriber
from tests.fhir_servers import Reply, condition, eventually, outcome, page, patient

TYPES = ("Patient", "Condition")
NOON = {"Date": "Wed, 01 May 2024 12:00:00 GMT"}


@pytest.fixture
def idle(serving, target):
    """A server whose inbox nobody drains."""
    with serving(target, services=[]) as client:
        yield client


@pytest.fixture
def connect():
    clients = []

    def new(server, **settings):
        clients.append(
            FhirClient(FhirServerSettings(server.url, **{"types": TYPES, "retries": 0} | settings))
        )
        return clients[-1]

    yield new
    for each in clients:
        each.transport.close()


@pytest.mark.slow
def test_pings_bring_changes_and_deletes(serving, target, sekmet, rows):
    def conditions():
        return sorted(row["condition_source_value"] for row in rows(client, "cdm.condition_occurrence"))

    sekmet.put(patient("a"), condition("c1", "a", "rash"))
    with serving(target, fhir={"url": sekmet.url, "types": TYPES}) as client:
        eventually(lambda: conditions() == ["rash"])
        sekmet.put(condition("c2", "a", "cough"))
        sekmet.delete("Condition/c1")
        client.post("/fhir").raise_for_status()
        eventually(lambda: conditions() == ["cough"])
        eventually(lambda: not rows(client, "results.inbox"))
        assert set(client.get("/api/exchange").json()["cursors"]) == set(TYPES)


@pytest.mark.slow
def test_the_timer_polls_and_outlasts_a_server_that_is_away(serving, new_file, scripted, rows):
    scripted.on("GET /fhir/Condition", page())
    scripted.on("GET /fhir/Patient", Reply(status=503))
    with serving(new_file(), fhir={"url": scripted.url, "retries": 0, "poll_seconds": 0.1}) as client:
        assert "503" in eventually(lambda: client.get("/api/exchange").json()["duties"]["polling"]["problem"])
        for count, name in enumerate("ab", 1):
            scripted.on("GET /fhir/Patient", page(patient(name)))
            eventually(lambda count=count: len(rows(client, "cdm.person")) == count)


def test_polls_overlap_by_the_servers_clock_and_store_each_version_once(idle, scripted, connect, rows):
    def version(number):
        return patient("a", meta={"versionId": str(number), "lastUpdated": "2024-05-01T11:59:30Z"})

    scripted.on("GET /fhir/Condition", page())
    poller = Poller(idle.hospital, connect(scripted), "")
    for number in (1, 1, 2):
        scripted.on("GET /fhir/Patient", Reply(page(version(number)), headers=NOON))
        poller.poll()
    asked = [each.query.get("_lastUpdated") for each in scripted.requests("GET /fhir/Condition")]
    assert asked == [None, ["ge2024-05-01T11:58:00Z"], ["ge2024-05-01T11:58:00Z"]]
    assert len(rows(idle, "results.inbox")) == 2


def test_a_failed_poll_keeps_its_cursor_and_its_request(idle, scripted, connect, rows):
    scripted.on("GET /fhir/Patient", Reply(page(patient("a")), headers=NOON))
    scripted.on("GET /fhir/Condition", page(condition("c", "a"), next_url="Condition?2"), Reply(status=503))
    idle.hospital.inbox.put([POLL])
    with pytest.raises(SequelaError, match="503"):
        Poller(idle.hospital, connect(scripted), "").step()
    cursors = [(row["resource_type"], row["read_until"]) for row in rows(idle, "results.fhir_cursor")]
    assert cursors == [("Patient", datetime(2024, 5, 1, 12))]
    assert sorted(row["kind"] for row in rows(idle, "results.inbox")) == ["poll", "resource", "resource"]


def test_no_cursor_moves_unless_the_inbox_took_the_data(serving, target, scripted, connect, rows):
    scripted.on("GET /fhir/Patient", page(patient("a")))
    with serving(target, services=[]) as client:
        with client.hospital.appending() as db:
            db.drop("results.inbox")
        with pytest.raises(SequelaError):
            Poller(client.hospital, connect(scripted), "").poll()
        assert rows(client, "results.fhir_cursor") == []


def test_a_forbidden_type_stops_no_other(idle, scripted, connect, rows):
    scripted.on("GET /fhir/Patient", Reply(outcome("forbidden"), 403, NOON))
    scripted.on("GET /fhir/Condition", page(condition("c", "a")))
    poller = Poller(idle.hospital, connect(scripted, since=datetime(2020, 1, 1, tzinfo=UTC)), "")
    poller.poll()
    assert list(poller.refusals) == ["Patient"]
    assert [row["resource_type"] for row in rows(idle, "results.fhir_cursor")] == ["Condition"]
    assert scripted.seen[-1].query["_lastUpdated"] == ["ge2020-01-01T00:00:00Z"]


def test_a_failing_history_holds_the_cursors_but_not_the_changes(idle, scripted, connect, rows):
    scripted.offer("Patient", interactions=["history-type"])
    scripted.on("GET /fhir/Patient/_history", Reply(status=500))
    scripted.on("GET /fhir/Patient", page(patient("a")))
    poller = Poller(idle.hospital, connect(scripted, types=(), since=datetime(2020, 1, 1, tzinfo=UTC)), "")
    poller.poll()
    assert list(poller.refusals) == ["_history"]
    assert (len(rows(idle, "results.inbox")), rows(idle, "results.fhir_cursor")) == (1, [])


@pytest.mark.parametrize(("interactions", "kind"), [(["history-type"], "poll"), ([], "delete")])
def test_an_event_that_is_not_found_is_a_delete_only_without_a_history(
    idle, scripted, connect, rows, interactions, kind
):
    scripted.offer(*TYPES, interactions=interactions)
    idle.hospital.inbox.put([Message("fetch", "Patient/lagging")])
    Fetcher(idle.hospital, connect(scripted)).step()
    assert [row["kind"] for row in rows(idle, "results.inbox")] == [kind]


def test_id_only_events_are_fetched(idle, scripted, connect, rows):
    scripted.on("GET /fhir/Patient/a", Reply(status=503), patient("a"))
    scripted.on("GET /fhir/Patient/gone", Reply(status=410))
    scripted.on("GET /fhir/Patient/hidden", Reply(status=403))
    scripted.on("GET /fhir/Patient/garbled", b"\xff")
    names = ["Patient/a", "Patient/a", "Patient/gone", "Patient/hidden", "Patient/garbled", "Task/unmapped"]
    idle.hospital.inbox.put([Message("fetch", each) for each in names])
    fetcher = Fetcher(idle.hospital, connect(scripted))
    with pytest.raises(SequelaError):
        fetcher.step()
    assert len(rows(idle, "results.inbox")) == len(names)
    fetcher.step()
    left = sorted((row["kind"], row["reference"]) for row in rows(idle, "results.inbox"))
    assert left == [("delete", "Patient/gone"), ("poll", None), ("resource", "Patient/a")]
    assert not scripted.requests("GET /fhir/Task/unmapped")


def test_activation_and_missed_heartbeats_ask_for_a_poll(idle, sekmet, scripted, connect, rows):
    scripted.on("POST /fhir", b"")
    topic = "http://sekmet.dev/fhir/SubscriptionTopic/patient-change"
    subscriber = Subscriber(
        idle.hospital, connect(sekmet, endpoint=scripted.url, topics=(topic,), heartbeat_seconds=600)
    )
    eventually(lambda: subscriber.step() and subscriber.statuses == {topic: "active"})
    subscriber.step()
    assert len(rows(idle, "results.inbox")) == 1
    idle.hospital.inbox.last_heard -= 1201
    subscriber.step()
    assert [row["kind"] for row in rows(idle, "results.inbox")] == ["poll", "poll"]
    # The token that the server was given can send, and do nothing else.
    given = {"Authorization": scripted.seen[0].headers["Authorization"]}
    assert [
        idle.post("/fhir", headers=given).status_code,
        idle.get("/cds-services", headers=given).status_code,
    ] == [200, 403]


def test_without_a_fhir_server_pings_do_not_pile_up(serving, new_file, rows):
    with serving(new_file()) as client:
        client.post("/fhir").raise_for_status()
        eventually(lambda: not rows(client, "results.inbox"))
        assert client.get("/api/exchange").status_code == 409


def test_a_server_keeps_its_source_name(serving, new_file, sekmet, rows):
    target, fhir = new_file(), {"url": sekmet.url, "types": TYPES}
    with serving(target, fhir=fhir, live={"source_name": "ehr"}) as client:
        eventually(lambda: rows(client, "results.fhir_cursor"))
    with (
        pytest.raises(InputError, match='source name "ehr"'),
        serving(target, fhir=fhir, live={"source_name": "other"}),
    ):
        pass
