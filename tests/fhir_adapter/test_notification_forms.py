"""Topic notifications, on the examples of HL7 and of fhir-candle."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fhir_adapter.notifications import POLL, Message, read_notification
from fhir_adapter.reading.decoding import Unreadable

BASE = "https://fhir.example.org/r4"
FULL = ["resource Encounter/2"]
ID_ONLY = ["fetch Encounter/2"]

# By the start of the example's id: its type, its count of events, and the changes that it tells of.
IN_BOTH_RELEASES = {
    "54f808cf": ("handshake", 0, []),
    "3d20ea4b": ("heartbeat", 310, []),
    "40464b74": ("query-status", 310, []),
    "9601c07a": ("event-notification", 2, ["poll"]),
    "3945182f": ("event-notification", 2, ID_ONLY),
    "920a46b7": ("event-notification", 2, [*ID_ONLY, "fetch Patient/ABC"]),
    "00b99077": ("event-notification", 2, FULL),
    "fdd78223": ("event-notification", 2, [*FULL, "resource Patient/ABC"]),
}
EXAMPLES = {
    **{
        f"hl7-{release}/Bundle-{name}": told
        for name, told in IN_BOTH_RELEASES.items()
        for release in ("r4b", "r5")
    },
    **{
        f"candle-{release}/Bundle-notification-handshake": ("handshake", 0, [])
        for release in ("r4", "r4b", "r5")
    },
    "candle-r4/Bundle-notification-id": (
        "event-notification",
        1,
        ["fetch Patient/example", "fetch Encounter/36e1c9d9-6878-4ef0-b1ff-9f5986e2def6"],
    ),
    "hl7-r4b/Bundle-155141d4": ("query-event", 2, ["fetch Encounter/1", "fetch Encounter/2"]),
    "hl7-r5/Bundle-787e69f6": (
        "query-event",
        310,
        ["resource Encounter/307", "resource Patient/ABC", "resource Encounter/308"],
    ),
    "hl7-r5/Bundle-e2c9dc20": ("event-notification", 328, ["poll"]),
    "hl7-r4b/SubscriptionStatus-example": ("event-notification", 1000, ["poll"]),
    "hl7-r5/SubscriptionStatus-example": ("event-notification", 1000, ["poll"]),
}


@pytest.fixture
def example(shared_data):
    return lambda name: next((shared_data / "fhir-subscriptions").glob(f"{name}*")).read_bytes()


def changes(notification):
    return [" ".join(filter(None, message[:2])) for message in notification.messages]


def read(content, base=BASE):
    return read_notification("POST", "", json.dumps(content).encode(), base)


def topic(*entries, focus=None, **more):
    events = [{"eventNumber": "1", "focus": {"reference": focus}}] if focus else []
    status = {"resourceType": "SubscriptionStatus", "type": "query-event", "notificationEvent": events} | more
    return {"resourceType": "Bundle", "type": "history", "entry": [{"resource": status}, *entries]}


@pytest.mark.parametrize("name", EXAMPLES)
def test_real_notifications(example, name):
    found = read_notification("POST", "", example(name), None)
    assert (found.status.type, found.status.events, changes(found)) == EXAMPLES[name]


@pytest.mark.parametrize("release", ["r4b", "r5"])
def test_a_notification_inside_a_message(example, release):
    sent = json.loads(example(f"hl7-{release}/Bundle-0f322dbe"))
    assert read(sent, None) == read(sent["entry"][1]["resource"], None)
    assert changes(read(sent, None)) == FULL


def test_a_full_notification_gives_each_resource_as_sent(example):
    sent = example("hl7-r4b/Bundle-fdd78223")
    bodies = [json.loads(message.body) for message in read_notification("POST", "", sent, None).messages]
    assert bodies == [entry["resource"] for entry in json.loads(sent)["entry"][1:]]


@pytest.mark.parametrize(
    "name", ["candle-r4/Bundle-notification-id", "hl7-r5/Bundle-920a46b7", "hl7-r4b/Bundle-fdd78223"]
)
def test_what_belongs_to_another_server_is_neither_fetched_nor_stored(example, name):
    assert read_notification("POST", "", example(name), BASE).messages == [POLL]


@pytest.mark.parametrize(
    ("focus", "is_fetched"),
    [
        ("Encounter/1", True),
        (f"{BASE}/Encounter/1/_history/4", True),
        ("http://FHIR.example.org:443/r4/Encounter/1", True),
        ("https://fhir.example.org/r4-other/Encounter/1", False),
        ("https://fhir.example.org:8443/r4/Encounter/1", False),
        ("https://fhir.example.org@example.net/r4/Encounter/1", False),
        (f"{BASE}/../other/Encounter/1", False),
        ("//example.net/Encounter/1", False),
        ("Encounter/..", False),
        ("Encounter/%2e%2e", False),
        ("Encounter/1#a", False),
        ("Encounter?patient=1", False),
    ],
)
def test_only_a_type_and_id_on_the_configured_server_are_fetched(focus, is_fetched):
    assert read(topic(focus=focus)).messages == [Message("fetch", "Encounter/1") if is_fetched else POLL]


def test_a_deleted_focus_is_deleted_at_its_version_and_not_fetched():
    entry = {"request": {"method": "DELETE", "url": "Condition/7"}, "response": {"etag": 'W/"3"'}}
    assert changes(read(topic(entry, focus=f"{BASE}/Condition/7"))) == ["delete Condition/7/_history/3"]


@pytest.mark.parametrize("reported", [{"status": "error"}, {"error": [{"text": "No response"}]}])
def test_a_reported_error_calls_for_a_poll(reported):
    assert read(topic(**reported)).messages == [POLL]


def test_a_bundle_of_another_servers_resources_is_refused():
    entry = {"fullUrl": "https://example.net/Patient/1", "resource": {"resourceType": "Patient", "id": "1"}}
    with pytest.raises(Unreadable, match="another FHIR server"):
        read({"resourceType": "Bundle", "entry": [entry]})


def places(value, path=()):
    yield path
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from places(child, (*path, key))


@pytest.mark.parametrize("name", ["candle-r4/Bundle-notification-id", "hl7-r5/Bundle-920a46b7"])
@given(st.data(), st.sampled_from([None, 1, 1.5, "", "x", True, [], [None], [{}], {}, {"reference": 1}]))
def test_any_malformed_element_is_read_or_refused(shared_data, name, data, wrong):
    content = parent = json.loads(next((shared_data / "fhir-subscriptions").glob(f"{name}*")).read_bytes())
    *path, last = data.draw(st.sampled_from(list(places(content))[1:]))
    for key in path:
        parent = parent[key]
    parent[last] = wrong
    try:
        assert {message.kind for message in read(content, None).messages} <= {"resource", "fetch", "poll"}
    except Unreadable as refusal:
        assert refusal.reason
