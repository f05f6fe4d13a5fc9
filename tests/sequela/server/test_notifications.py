import gzip
import hashlib
import hmac
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fhir_adapter.notifications import Message
from omop_adapter.database import Database
from sequela.server.storage.inbox import pending, remove
from tests.support import query

PATIENT = {"resourceType": "Patient", "id": "p1", "name": [{"text": 'Zoë "Q", \\N\n'}]}


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def receiver(request, serving, copy_of):
    with serving(copy_of(request.param), services=[]) as client:
        yield client


def taken(client):
    with client.hospital.appending() as db:
        found = pending(db, ("resource", "delete", "fetch", "poll"), 1000)
        remove(db, [each.message_id for each in found])
    return [(each.kind, each.reference, each.body and json.loads(each.body)) for each in found]


def topic(subscription, events, *numbers, kind="event-notification"):
    status = {
        "resourceType": "SubscriptionStatus",
        "type": kind,
        "subscription": {"reference": f"Subscription/{subscription}"},
        "eventsSinceSubscriptionStart": str(events),
        "notificationEvent": [
            {"eventNumber": str(number), "focus": {"reference": f"Encounter/{number}"}} for number in numbers
        ],
    }
    return {"resourceType": "Bundle", "type": "history", "entry": [{"resource": status}]}


STORED = [("resource", "Patient/p1", PATIENT)]
BUNDLE = {"resourceType": "Bundle", "type": "transaction", "entry": [{"resource": PATIENT}]}
MEDPLUM_DELETE = {"json": {}, "headers": {"X-Medplum-Deleted-Resource": "Patient/p1"}}
PACKED = {"content": gzip.compress(json.dumps(PATIENT).encode()), "headers": {"Content-Encoding": "gzip"}}


@pytest.mark.parametrize(
    ("method", "path", "sent", "expected"),
    [
        ("PUT", "/fhir/Patient/p1", {"json": PATIENT}, STORED),
        ("PUT", "/fhir//Patient/p1/_history/2?_format=json", {"json": PATIENT}, STORED),
        ("POST", "/fhir", {"json": PATIENT}, STORED),
        ("POST", "/fhir/Patient", PACKED, STORED),
        ("POST", "/fhir/", {"json": BUNDLE}, [("resource", None, BUNDLE)]),
        ("POST", "/fhir", {}, [("poll", None, None)]),
        ("DELETE", "/fhir/Patient/p1", {}, [("delete", "Patient/p1", None)]),
        ("DELETE", "/fhir/Patient/p1/_history/3", {}, [("delete", "Patient/p1/_history/3", None)]),
        ("POST", "/fhir", MEDPLUM_DELETE, [("delete", "Patient/p1", None)]),
    ],
)
def test_each_form_is_stored_by_the_time_it_is_acknowledged(receiver, method, path, sent, expected):
    assert receiver.request(method, path, follow_redirects=False, **sent).status_code == 200
    assert taken(receiver) == expected


@pytest.mark.parametrize(
    ("method", "path", "sent", "status"),
    [
        ("PUT", "/fhir/Patient/other", {"json": PATIENT}, 400),
        ("PUT", "/fhir/Encounter/p1", {"json": PATIENT}, 400),
        ("POST", "/fhir", {"content": b'{"resourceType": "Patient", "name": "Zo'}, 400),
        ("POST", "/fhir", {"content": b'{"resourceType": "Patient", "name": "Zo\xeb"}'}, 400),
        ("POST", "/fhir", {"json": [PATIENT]}, 400),
        ("POST", "/fhir", {"json": {}}, 400),
        (
            "POST",
            "/fhir",
            {"content": "<Patient/>", "headers": {"Content-Type": "application/fhir+xml"}},
            415,
        ),
        ("DELETE", "/fhir/Patient", {}, 400),
        ("GET", "/fhir/Patient/p1", {}, 405),
    ],
)
def test_a_bad_notification_is_refused_without_quoting_it(receiver, method, path, sent, status):
    answer = receiver.request(method, path, **sent)
    assert (answer.status_code, answer.json()["resourceType"]) == (status, "OperationOutcome")
    assert "Zo" not in answer.text
    assert taken(receiver) == []


@pytest.mark.parametrize("bundle", [BUNDLE, topic("answered", 0, kind="handshake")])
def test_a_bundle_is_answered_with_one_as_hapis_client_demands(receiver, bundle):
    answer = receiver.post("/fhir", json=bundle)
    assert (answer.headers["Content-Type"], answer.json()["resourceType"]) == (
        "application/fhir+json",
        "Bundle",
    )
    taken(receiver)


@pytest.mark.parametrize(("etag", "version"), [('W/"12"', "/_history/12"), ('W/"550e8400-e29b"', "")])
def test_only_a_number_is_taken_for_a_deletes_version(receiver, etag, version):
    bundle = topic("deleting", 0, kind="query-event")
    bundle["entry"].append({"request": {"method": "DELETE", "url": "Patient/p1"}, "response": {"etag": etag}})
    receiver.post("/fhir", json=bundle)
    assert taken(receiver) == [("delete", f"Patient/p1{version}", None)]


def test_a_batch_is_bounded_in_size_but_never_empty(receiver, monkeypatch):
    monkeypatch.setattr("sequela.server.storage.inbox.MOST_CHARACTERS", 100)
    receiver.hospital.inbox.put([Message("resource", None, json.dumps("x" * n)) for n in (500, 60, 60, 60)])
    assert [len(taken(receiver)) for _ in range(4)] == [1, 2, 1, 0]


def test_a_gap_in_event_numbers_calls_for_a_poll(receiver):
    def kinds(*notification, **more):
        receiver.post("/fhir", json=topic(*notification, **more)).raise_for_status()
        return [kind for kind, _, _ in taken(receiver)]

    assert kinds("a", 0, kind="handshake") == []
    assert kinds("a", 1, 1) == ["fetch"]
    assert kinds("a", 1, 1) == ["fetch"]
    assert kinds("a", 3, 2, 3) == ["fetch", "fetch"]
    assert kinds("a", 3, kind="heartbeat") == []
    assert kinds("a", 5, 5) == ["fetch", "poll"]
    assert kinds("a", 6, kind="heartbeat") == ["poll"]
    assert kinds("a", 6, kind="heartbeat") == []
    assert kinds("never heard of", 6, 6) == ["fetch", "poll"]
    assert kinds("a", 0, kind="handshake") == ["poll"]


def test_notifications_sent_at_once_are_each_stored_once(receiver):
    def send(number):
        return receiver.put(f"/fhir/Patient/{number}", json=PATIENT | {"id": str(number)}).status_code

    with ThreadPoolExecutor(16) as pool:
        assert set(pool.map(send, range(100))) == {200}
    assert sorted(int(body["id"]) for _, _, body in taken(receiver)) == list(range(100))


def test_a_message_stays_if_its_consumer_fails(receiver):
    receiver.hospital.inbox.put([Message("delete", "Patient/p1")])
    with pytest.raises(ZeroDivisionError), receiver.hospital.appending() as db:
        remove(db, [each.message_id for each in pending(db, ["delete"], 1)])
        raise ZeroDivisionError
    assert taken(receiver) == [("delete", "Patient/p1", None)]


def test_a_consumer_wakes_for_its_own_kinds_alone(receiver):
    inbox = receiver.hospital.inbox
    polls, fetches = threading.Event(), threading.Event()
    inbox.wake_on(["fetch"], fetches)
    inbox.wake_on(["poll"], polls)
    inbox.put([Message("poll")])
    assert polls.wait(30) and not fetches.is_set()
    inbox.put([Message("fetch", "Patient/p1")])
    assert fetches.wait(30)
    taken(receiver)


def test_with_a_signing_key_both_token_and_signature_are_needed(serving, new_file, monkeypatch):
    monkeypatch.setenv("SEQUELA_SIGNING_KEY", "key")
    body = json.dumps(PATIENT).encode()
    signed = {"X-Signature": hmac.new(b"key", body, hashlib.sha256).hexdigest()}
    with serving(new_file(), services=[]) as client:
        assert client.post("/fhir", content=body).status_code == 403
        assert client.post("/fhir", content=body + b" ", headers=signed).status_code == 403
        assert client.post("/fhir", content=body, headers=signed | {"Authorization": ""}).status_code == 401
        assert client.post("/fhir", content=body, headers=signed).status_code == 200
        assert taken(client) == STORED


@pytest.mark.slow
def test_while_the_database_is_away_senders_are_told_to_retry(serving, postgres_server, copy_of):
    with serving(copy_of("postgres"), services=[]) as client:
        sender = {"Authorization": f"Bearer {client.hospital.keyring.reissue('HAPI', ['send'])}"}
        assert client.get("/api/tokens").status_code == 200
        with postgres_server.away():
            refused = client.post("/fhir", json=topic("a", 2, 2), headers=sender)
            client.hospital.keyring.refresh()
            assert client.get("/health").status_code == 503
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        assert refused.json()["issue"][0]["code"] == "transient"
        assert client.post("/fhir", json=topic("a", 2, 2), headers=sender).status_code == 200
        assert taken(client) == [("fetch", "Encounter/2", None), ("poll", None, None)]
        client.hospital.keyring.refresh()
        assert client.get("/health").status_code == 200


@pytest.mark.slow
def test_connections_that_a_restart_left_dead_fail_no_request(serving, postgres_server, copy_of):
    with serving(copy_of("postgres"), services=[]) as client:
        assert client.get("/api/tokens").status_code == 200
        with postgres_server.away():
            pass
        assert client.post("/fhir", json=PATIENT).status_code == 200
        assert client.post("/api/tokens", json={"name": "Ward", "rights": ["read"]}).status_code == 201
        assert taken(client) == STORED


@pytest.mark.slow
def test_nothing_is_acknowledged_that_could_never_be_loaded(serving, tmp_path):
    site = Database(tmp_path / "site.duckdb")
    with site.transaction():
        site.execute(query("CREATE SCHEMA cdm"))
        site.execute(query("CREATE TABLE cdm.person (person_id INTEGER)"))
    with serving(tmp_path / "site.duckdb", services=[]) as client:
        assert client.post("/fhir", json=PATIENT).status_code == 409
        assert taken(client) == []


@pytest.mark.slow
def test_every_real_notification_is_accepted_and_only_r4_shapes_are_loaded(serving, shared_data, new_file):
    def visits_and_persons(releases):
        for file in sorted((shared_data / "fhir-subscriptions").glob(f"*-{releases}/Bundle-*")):
            assert client.post("/fhir", content=file.read_bytes()).status_code == 200
        client.hospital.worker.drain()
        with client.hospital.reading() as db:
            return db.count("cdm.visit_occurrence"), db.count("cdm.person")

    with serving(new_file()) as client:
        assert visits_and_persons("r5") == (0, 1)
        with client.hospital.reading() as db:
            reasons = set(db.read("results.set_aside_message")["reason"].to_pylist())
        assert reasons == {"Encounter is FHIR R5; only R4 and R4B are read"}
        assert visits_and_persons("r4*")[1] == 1
