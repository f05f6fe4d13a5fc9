"""Valid requests and settings with one part spoilt get an answer or a clear refusal, never a fault."""

import json
from contextlib import suppress
from itertools import product
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fhir_adapter.client.rest import FhirClient
from omop_adapter.errors import InputError
from sequela.server.settings import read_settings
from tests.fhir_servers import condition, patient, prescription
from tests.sequela.server.live_support import ask, surest_case

pytestmark = pytest.mark.slow

EXAMPLES = 30

TEXTS = ["", " ", "\0", "a\0b", "\ud800", "\U0001f600", "'", "\\", "%", ":x", "{0}", "../..", "x" * 70_000]
NUMBERS = [0, -1, 0.5, 1e-320, 1e308, 2**31, 2**63, -(10**30), float("nan"), float("inf")]
FHIR_TEXTS = ["Bundle", "Parameters", "Patient/", "#m", "http://[", "urn:uuid:", "0001-01-01T00:00:00+14:00"]
SCALARS = [*TEXTS, *NUMBERS, *FHIR_TEXTS, True]
HOSTILE = st.sampled_from([*SCALARS, None, [], {}, [[]], [None], [{}], {"": {}}, {"\ud800": 1}])

STATUS = {
    "resourceType": "Parameters",
    "parameter": [
        {"name": "subscription", "valueReference": {"reference": "Subscription/1"}},
        {"name": "type", "valueCode": "event-notification"},
        {"name": "events-since-subscription-start", "valueString": "1"},
        {
            "name": "notification-event",
            "part": [
                {"name": "event-number", "valueString": "1"},
                {"name": "focus", "valueReference": {"reference": "Condition/c"}},
            ],
        },
    ],
}
ENTRIES = [
    {"fullUrl": "http://ehr.example/fhir/Condition/c", "resource": condition("c", "a")},
    {"request": {"method": "DELETE", "url": "Condition/d"}, "response": {"etag": 'W/"2"'}},
]
NOTIFICATIONS = [
    patient("a", meta={"versionId": "1", "lastUpdated": "2024-01-01T00:00:00Z"}),
    prescription("o", "a", "Warfarin"),
    {"resourceType": "Bundle", "type": "history", "entry": ENTRIES},
    {"resourceType": "Bundle", "type": "history", "entry": [{"resource": STATUS}, *ENTRIES]},
]
DRUG = {"coding": [{"system": "http://www.nlm.nih.gov/research/umls/rxnorm", "code": "1", "display": "A"}]}
MIX = {
    "resourceType": "Medication",
    "id": "m",
    "code": DRUG,
    "ingredient": [{"itemReference": {"reference": "#m"}}],
}
ORDERS = [
    {"resource": prescription("o", "a", None, status="draft", medicationCodeableConcept=DRUG)},
    {"resource": prescription("o", "a", None, medicationReference={"reference": "#m"}, contained=[MIX])},
    {"fullUrl": "urn:uuid:1", "resource": MIX},
]
CONTEXT = {"patientId": "a", "userId": "Practitioner/1"}
FEEDBACK = {
    "card": "4e0a3a1e-3283-4575-ab82-028d55fe2719",
    "outcome": "overridden",
    "outcomeTimestamp": "2020-12-11T00:00:00Z",
    "overrideReason": {"reason": {"code": "a"}, "userComment": "b"},
}
BODIES = {
    "/cds-services/patient-view": {"hook": "patient-view", "context": CONTEXT, "prefetch": {"patient": None}},
    "/cds-services/order-sign": {
        "hook": "order-sign",
        "context": CONTEXT | {"draftOrders": {"resourceType": "Bundle", "entry": ORDERS}},
    },
    "/cds-services/order-sign/feedback": {"feedback": [FEEDBACK]},
    "/api/tokens": {"name": "Ward", "rights": ["read"], "days": 1},
    "/api/exchange/pull": {"method": "export", "group": "g", "type_filters": ["Patient?active=true"]},
}
SETTINGS = {
    "": "host port tls_certificate tls_key trusted_proxies write_schema limits live fhir",
    "limits": "body_megabytes body_seconds nesting requests_per_second session_hours",
    "live": "source_name batch_messages refit_hours false_alert_rate kept_messages",
    "cds_hooks": "url issuer keys patient_id origins",
    "fhir": "token_url token_file ca_file proxy file_hosts timeout_seconds retries types since page_size "
    "poll_seconds overlap_seconds endpoint topics content heartbeat_seconds",
}


def paths_in(value):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [(), *((key, *rest) for key, child in children for rest in paths_in(child))]


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


def spoilt(valid):
    return st.builds(replaced, st.just(valid), st.sampled_from(paths_in(valid)), HOSTILE).map(json.dumps)


def assert_no_fault(answer):
    assert answer.status_code < 500, answer.text
    assert answer.is_success or answer.json()["resourceType"] == "OperationOutcome"


def post(client, path, body):
    return client.post(path, content=body, headers={"Content-Type": "application/json"})


def test_notifications_are_refused_or_accounted_for(client):
    @given(st.one_of(*map(spoilt, NOTIFICATIONS)), st.booleans())
    @settings(max_examples=4 * EXAMPLES)
    def send(body, unescaped):
        assert_no_fault(post(client, "/fhir", body.replace("\\u0000", "\0") if unescaped else body))

    # In one batch, which a message that fails would split.
    client.hospital.worker.in_turn(send)
    client.hospital.worker.drain()
    assert not ask(client.hospital, "SELECT * FROM results.inbox WHERE kind IN ('resource', 'delete')")
    outcomes = {row["outcome"] for row in ask(client.hospital, "SELECT * FROM results.message_tally")}
    assert "kept" in outcomes
    assert not [each for each in outcomes if "failed" in each or "scored" in each]


@pytest.mark.parametrize("path", BODIES)
@given(data=st.data())
@settings(max_examples=EXAMPLES)
def test_bodies(client, path, data):
    assert_no_fault(post(client, path, data.draw(spoilt(BODIES[path]))))


@pytest.mark.parametrize("path", BODIES)
def test_text_that_no_database_can_hold(client, path):
    for place, text in product(paths_in(BODIES[path]), ["a\0b", "\ud800"]):
        assert_no_fault(post(client, path, json.dumps(replaced(BODIES[path], place, text))))


def test_opinions(client):
    case = surest_case(client.hospital)
    pair = {"drug": case["drug_concept_id"], "reaction": case["reaction_concept_id"]}

    @given(spoilt(pair | {"support": 0.5, "reliability": 0.5, "comment": "a"}))
    @settings(max_examples=EXAMPLES)
    def send(body):
        assert_no_fault(post(client, "/api/opinions", body))

    send()


def test_addresses_and_query_parameters(client):
    described = client.get("/openapi.json").json()["paths"]
    parameters = [
        (path, each["name"], each["in"])
        for path, methods in described.items()
        for each in methods.get("get", {}).get("parameters", ())
    ]

    @given(st.sampled_from(parameters), st.sampled_from(SCALARS))
    @settings(max_examples=3 * EXAMPLES)
    def get(parameter, value):
        path, name, place = parameter
        text = quote(str(value)[:1000], safe="", errors="surrogatepass")
        address = path.replace(f"{{{name}}}", text) if place == "path" else f"{path}?{name}={text}"
        assert_no_fault(client.get(address.replace("{drug}", "1").replace("{reaction}", "1")))

    get()


def test_settings(tmp_path):
    names = [(section, name) for section, listed in SETTINGS.items() for name in listed.split()]
    values = [json.dumps(each).replace("NaN", "nan").replace("Infinity", "inf") for each in SCALARS]
    values += ["0001-01-01T00:00:00+14:00", "12:00:00", "{}", "[" * 5000, "9" * 5000]

    @given(st.sampled_from(names), st.sampled_from(values), st.booleans())
    @settings(max_examples=2 * EXAMPLES)
    def read(place, value, is_listed):
        section, name = place
        head = {"": "", "fhir": '[fhir]\nurl = "http://127.0.0.1/fhir"'}.get(section, f"[{section}]")
        (file := tmp_path / "server.toml").write_text(
            f"{head}\n{name} = {f'[{value}]' if is_listed else value}"
        )
        # The command line words an OSError, such as a missing file.
        with suppress(InputError, OSError):
            found = read_settings(file)
            assert "\\x00" not in repr(found)
            if found.fhir:
                FhirClient(found.fhir).transport.close()

    read()
