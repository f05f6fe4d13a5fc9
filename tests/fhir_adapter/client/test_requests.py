import json
import logging
import threading
from datetime import UTC, datetime
from urllib.parse import parse_qs

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from fhir_adapter.client.connection.answer import Answer
from fhir_adapter.client.errors import FhirServerError, Refused, Stopped
from fhir_adapter.client.pulling import changes
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from omop_adapter.errors import InputError
from tests.fhir_servers import (
    FHIR_TOKEN,
    Reply,
    free_port,
    outcome,
    page,
    patient,
    running_scripted,
    running_sekmet,
    self_signed,
)

SINCE = datetime(2024, 1, 1, tzinfo=UTC)


def connect(server, stop=None, **settings):
    return FhirClient(FhirServerSettings(server.url, **settings), stop)


def ids_in(pages):
    return [found.header.id for each in pages for found in each]


def smart(folder, key):
    path = folder / "key.pem"
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path.write_bytes(key.private_bytes(*form))
    return {"client_id": "sequela", "private_key": path, "key_id": "k1"}


def test_a_search_is_followed_through_its_pages(sekmet):
    sekmet.put(*(patient(f"p{n}") for n in range(7)))
    with connect(sekmet, page_size=3) as client:
        pages = list(client.search("Patient", {}))
    assert [len(each) for each in pages] == [3, 3, 1]
    assert sorted(ids_in(pages)) == [f"p{n}" for n in range(7)]


def test_a_read_tells_present_from_missing_and_deleted(sekmet):
    sekmet.put(patient("here"), patient("gone"))
    sekmet.delete("Patient/gone")
    with connect(sekmet) as client:
        assert json.loads(client.read("Patient/here"))["birthDate"] == "1960-02-03"
        assert client.read("Patient/gone") is client.read("Patient/never") is None


@pytest.mark.parametrize("disturb", ["delete", "update"])
def test_a_write_between_pages_hides_no_match(sekmet, disturb):
    sekmet.put(*(patient(f"p{n}") for n in range(6)))
    with connect(sekmet, page_size=2) as client:
        pages = changes.changed(client, "Patient", SINCE)
        first = ids_in([next(pages)])
        if disturb == "delete":
            sekmet.delete(f"Patient/{first[0]}")
        else:
            sekmet.put(patient(first[0], born="1961"))
        assert {*first, *ids_in(pages)} == {f"p{n}" for n in range(6)}


def test_history_gives_only_what_stands_deleted(sekmet):
    sekmet.put(patient("gone"), patient("back"), patient("kept"))
    sekmet.delete("Patient/gone")
    sekmet.delete("Patient/back")
    sekmet.put(patient("back"))
    with connect(sekmet, page_size=2) as client:
        (entry,) = changes.deletions(client, {"Patient": SINCE, "Condition": SINCE})
    assert (entry["request"]["url"], entry["response"].etag) == ("Patient/gone", 'W/"2"')


def test_system_history_stands_in_and_ends_at_old_entries(scripted):
    def deleted(url, year):
        return {
            "request": {"method": "DELETE", "url": url},
            "response": {"lastModified": f"{year}-06-01T00:00:00Z"},
        }

    scripted.offer("Patient", system=["history-system"])
    more = f"{scripted.url}/_history?more"
    scripted.on(
        "GET /fhir/_history",
        page(next_url=more, entry=[deleted("Patient/a/_history/2", 2024), deleted("Task/t", 2024)]),
        page(next_url=f"{more}=2", entry=[deleted("Patient/old", 2020)]),
    )
    with connect(scripted) as client:
        found = changes.deletions(client, {"Patient": SINCE})
    assert [each["request"]["url"] for each in found] == ["Patient/a"]
    assert len(scripted.requests("GET /fhir/_history")) == 2


@pytest.mark.parametrize(("offered", "status"), [(["history-type"], 403), (["history-type"], 400), ([], 200)])
def test_a_missing_history_is_reported_once_and_stops_nothing(scripted, caplog, offered, status):
    scripted.offer("Patient", interactions=offered)
    scripted.on("GET /fhir/Patient/_history", Reply(status=status))
    with connect(scripted) as client:
        assert [changes.deletions(client, {"Patient": SINCE}) for _ in range(2)] == [[], []]
    assert caplog.text.count("Deletes there will be missed") == 1


def test_a_server_that_cannot_sort_is_searched_without(scripted):
    found = page(patient("a"), outcome("informational", "information"))
    scripted.on("GET /fhir/Patient", lambda seen: Reply(status=400) if "_sort" in seen.query else found)
    with connect(scripted) as client:
        assert ids_in(changes.changed(client, "Patient", SINCE)) == ["a"]
    assert scripted.seen[-1].query["_lastUpdated"] == ["ge2024-01-01T00:00:00Z"]


def test_medplum_is_searched_in_the_one_way_that_it_pages_without_end(scripted):
    scripted.offer("Patient", software="medplum")
    scripted.on("GET /fhir/Patient", page(patient("a")))
    with connect(scripted, page_size=5) as client:
        assert ids_in(changes.changed(client, "Patient", None)) == ["a"]
    assert scripted.seen[-1].query == {"_sort": ["_lastUpdated"], "_count": ["20"]}


@pytest.mark.parametrize("issue", [outcome("too-costly", "warning"), outcome("exception")])
def test_a_search_that_the_server_cut_short_is_never_taken_for_whole(scripted, issue):
    scripted.on("GET /fhir/Patient", page(patient("a"), issue))
    with connect(scripted) as client, pytest.raises(FhirServerError, match="only some matches"):
        list(changes.changed(client, "Patient", SINCE))


def test_a_next_link_is_sent_unchanged(scripted):
    scripted.on("GET /fhir/Patient", page(patient("a"), next_url=f"{scripted.url}?_getpages=x%2By&n=1&n=2"))
    scripted.on("GET /fhir", page(patient("b")))
    with connect(scripted) as client:
        assert ids_in(client.search("Patient", {})) == ["a", "b"]
    assert scripted.seen[-1].query == {"_getpages": ["x+y"], "n": ["1", "2"]}


@pytest.mark.parametrize("how", ["next", "no scheme", "user name", "redirect"])
def test_no_link_leads_to_another_host(scripted, elsewhere, how):
    answers = {
        "next": page(next_url=f"{elsewhere.url}/Patient"),
        "no scheme": page(next_url=f"//{elsewhere.host}/fhir/Patient"),
        "user name": page(next_url=f"http://{scripted.host}@{elsewhere.host}/fhir/Patient"),
        "redirect": Reply(status=302, headers={"Location": f"{elsewhere.url}/Patient"}),
    }
    scripted.on("GET /fhir/Patient", answers[how])
    with (
        connect(scripted, file_hosts=(elsewhere.host,)) as client,
        pytest.raises(FhirServerError, match="not the configured"),
    ):
        list(client.search("Patient", {}))
    assert elsewhere.seen == []


def test_a_proxy_in_the_environment_never_sees_the_token(scripted, elsewhere, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", elsewhere.root)
    monkeypatch.setenv("NO_PROXY", "")
    with connect(scripted) as client:
        assert client.types == ("Patient", "Condition")
    assert elsewhere.seen == []


def test_a_redirect_within_the_server_keeps_the_token(scripted):
    scripted.on("GET /fhir/Patient/a", Reply(status=301, headers={"Location": "/moved"}))
    scripted.on("GET /moved", patient("a"))
    with connect(scripted) as client:
        assert client.read("Patient/a")
    assert scripted.seen[-1].headers["Authorization"] == f"Bearer {FHIR_TOKEN}"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (page(next_url="Patient?again"), "in a circle"),
        (Reply(status=302, headers={"Location": "Patient"}), "redirected more than 5"),
        (b"<html>Sign in</html>", "not the JSON"),
        (b"[" * 100_000, "not the JSON"),
        (patient("a"), "not the JSON"),
        (page(next_url="http://a:port"), "no URL"),
    ],
    ids=["circle", "redirects", "html", "deep", "no bundle", "bad link"],
)
def test_an_unusable_answer_is_a_clear_error(scripted, answer, message):
    scripted.on("GET /fhir/Patient", answer)
    with connect(scripted) as client, pytest.raises(FhirServerError, match=message):
        list(client.search("Patient", {}))


def test_an_oversized_answer_is_refused(scripted, monkeypatch):
    monkeypatch.setattr("fhir_adapter.client.connection.transport.LARGEST_ANSWER", 1 << 20)
    scripted.on("GET /fhir/Patient/a", b" " * (2 << 20))
    with connect(scripted) as client, pytest.raises(FhirServerError, match="over 1 MiB"):
        client.read("Patient/a")


@pytest.mark.parametrize("reference", ["Patient/..", "Patient/a/../../x", "Patient/a?x=1", "../Patient/a"])
def test_an_id_cannot_change_the_path(scripted, reference):
    with connect(scripted) as client, pytest.raises(InputError):
        client.read(reference)
    assert scripted.seen == []


def test_passing_failures_are_retried(scripted):
    failures = [
        Reply(status=503),
        Reply(status=429, headers={"Retry-After": "0"}),
        Reply(outcome("transient"), 500),
        Reply(patient("a"), cut_short=True),
    ]
    scripted.on("GET /fhir/Patient/a", *failures, patient("a"))
    with connect(scripted) as client:
        assert json.loads(client.read("Patient/a")) == patient("a")
    assert len(scripted.seen) == 5


@pytest.mark.parametrize(("status", "requests"), [(503, 3), (500, 1), (403, 1), (401, 1)])
def test_a_refusal_ends_in_an_error_without_patient_data(scripted, caplog, status, requests):
    caplog.set_level(logging.INFO)
    scripted.on("GET /fhir/Patient/mrn-1", Reply(outcome("processing"), status))
    with connect(scripted, retries=2) as client, pytest.raises(Refused) as refusal:
        client.read("Patient/mrn-1")
    assert f"answered {status} (processing)" in str(refusal.value)
    assert not any(word in f"{refusal.value}{caplog.text}" for word in ("Ada", "mrn-1", FHIR_TOKEN))
    assert len(scripted.seen) == requests


def test_a_create_is_never_repeated(scripted):
    scripted.on("POST /fhir/Patient", Reply(status=504))
    with connect(scripted) as client, pytest.raises(Refused):
        client.create(patient("a"))
    assert len(scripted.seen) == 1


def test_stopping_ends_a_wait(scripted):
    stop = threading.Event()
    scripted.on(
        "GET /fhir/Patient/a", lambda _: stop.set() or Reply(status=429, headers={"Retry-After": "3000"})
    )
    with connect(scripted, stop) as client, pytest.raises(Stopped):
        client.read("Patient/a")


def test_a_server_that_is_away_is_named():
    host = f"127.0.0.1:{free_port()}"
    with (
        FhirClient(FhirServerSettings(f"http://{host}/fhir", retries=1)) as client,
        pytest.raises(FhirServerError, match=f"no connection to {host}"),
    ):
        client.check_reachable()


def test_another_release_is_refused(scripted):
    scripted.on("GET /fhir/metadata", {"resourceType": "CapabilityStatement", "fhirVersion": "5.0.0"})
    with connect(scripted) as client, pytest.raises(FhirServerError, match="Only R4"):
        client.check_reachable()


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Fri, 31 Dec 1999 23:59:59 GMT", 59),
        ("Fri, 31 Dec 1999 20:00:00 GMT", 0),
        ("999999999", 3600),
        ("soon", None),
        ("-5", None),
    ],
)
def test_retry_after_is_seconds_or_a_date_by_the_servers_clock(header, seconds):
    headers = httpx.Headers({"Retry-After": header, "Date": "Fri, 31 Dec 1999 23:59:00 GMT"})
    assert Answer(httpx.URL(), 429, headers, b"").retry_after == seconds


@pytest.mark.parametrize("algorithm", ["RS384", "ES384"])
def test_backend_services_gets_a_token_from_an_independent_server(tmp_path, algorithm):
    key = (
        rsa.generate_private_key(65537, 2048)
        if algorithm == "RS384"
        else ec.generate_private_key(ec.SECP384R1())
    )
    public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
    registered = [{"client_id": "sequela", "jwks": {"keys": [public]}}]
    with (
        running_sekmet(tmp_path, smart_clients=registered) as sekmet,
        connect(sekmet, **smart(tmp_path, key)) as client,
    ):
        sekmet.put(patient("a"))
        assert client.read("Patient/a")
        # It asked only to read.
        with pytest.raises(Refused, match="403"):
            client.update(patient("b"))


@pytest.mark.parametrize("why", ["expired", "refused"])
def test_a_token_is_renewed_with_a_fresh_assertion(scripted, tmp_path, why):
    key, token_url = ec.generate_private_key(ec.SECP384R1()), f"{scripted.root}/token"
    scripted.on("GET /fhir/.well-known/smart-configuration", {"token_endpoint": token_url})
    first = {"access_token": "one", "expires_in": 0 if why == "expired" else 300}
    scripted.on("POST /token", Reply(status=503), first, {"access_token": "two"})
    scripted.on("GET /fhir/Patient/a", patient("a"), *[Reply(status=401)] * (why == "refused"), patient("a"))
    with connect(scripted, **smart(tmp_path, key)) as client:
        assert all(client.read("Patient/a") for _ in range(3))
    assert scripted.seen[-1].headers["Authorization"] == "Bearer two"
    assertions = [
        parse_qs(each.body.decode())["client_assertion"][0] for each in scripted.requests("POST /token")
    ]
    claims = [
        jwt.decode(each, key.public_key(), ["ES384"], audience=token_url, issuer="sequela")
        for each in assertions
    ]
    assert len({each["jti"] for each in claims}) == len(claims) == 3
    assert jwt.get_unverified_header(assertions[0]) == {"alg": "ES384", "kid": "k1", "typ": "JWT"}


@pytest.mark.parametrize(
    ("versions", "scope"),
    [([], "system/*.read"), (["v1", "v2"], "system/*.read"), (["v2"], "system/*.rs")],
)
def test_scopes_are_in_the_servers_syntax_and_its_refusal_is_named(scripted, tmp_path, versions, scope):
    configuration = {"token_endpoint": "/token", "capabilities": [f"permission-{each}" for each in versions]}
    scripted.on("GET /fhir/.well-known/smart-configuration", configuration)
    scripted.on("POST /token", Reply({"error": "invalid_scope", "error_description": "PRIVATE"}, 400))
    with (
        connect(scripted, **smart(tmp_path, ec.generate_private_key(ec.SECP384R1()))) as client,
        pytest.raises(FhirServerError, match=r"answered 400 \(invalid_scope\)\.$"),
    ):
        client.check_reachable()
    assert parse_qs(scripted.seen[-1].body.decode())["scope"] == [scope]


def test_a_token_endpoint_elsewhere_must_be_configured(scripted, elsewhere, tmp_path):
    settings, token_url = smart(tmp_path, ec.generate_private_key(ec.SECP384R1())), f"{elsewhere.root}/token"
    scripted.on("GET /fhir/.well-known/smart-configuration", {"token_endpoint": token_url})
    elsewhere.on("POST /token", {"access_token": "one"})
    with (
        connect(scripted, **settings) as client,
        pytest.raises(FhirServerError, match="give it as token_url"),
    ):
        client.check_reachable()
    assert elsewhere.seen == []
    with connect(scripted, token_url=token_url, **settings) as client:
        client.check_reachable()
    assert scripted.seen[-1].headers["Authorization"] == "Bearer one"


def test_a_configured_token_endpoint_gets_scopes_in_the_servers_syntax(scripted, elsewhere, tmp_path):
    settings, token_url = smart(tmp_path, ec.generate_private_key(ec.SECP384R1())), f"{elsewhere.root}/token"
    configuration = {"token_endpoint": token_url, "capabilities": ["permission-v2"]}
    scripted.on("GET /fhir/.well-known/smart-configuration", configuration, Reply(status=404))
    elsewhere.on("POST /token", {"access_token": "one", "token_type": "Bearer"})
    for _ in range(2):
        with connect(scripted, token_url=token_url, **settings) as client:
            client.check_reachable()
    asked = [parse_qs(each.body.decode())["scope"] for each in elsewhere.seen]
    assert asked == [["system/*.rs"], ["system/*.read"]]


def test_the_audience_is_spelt_as_the_server_spells_it(scripted, tmp_path):
    # RFC 7523, 3: audiences are compared as plain text.
    key, token_url = ec.generate_private_key(ec.SECP384R1()), f"{scripted.root}/oauth/../token"
    scripted.on("GET /fhir/.well-known/smart-configuration", {"token_endpoint": token_url})
    scripted.on("POST /token", {"access_token": "one"})
    with connect(scripted, **smart(tmp_path, key)) as client:
        client.check_reachable()
    (assertion,) = parse_qs(scripted.requests("POST /token")[0].body.decode())["client_assertion"]
    assert jwt.decode(assertion, options={"verify_signature": False})["aud"] == token_url


def test_a_token_of_another_type_is_not_used(scripted, tmp_path):
    scripted.on("GET /fhir/.well-known/smart-configuration", {"token_endpoint": "/token"})
    scripted.on("POST /token", {"access_token": "one", "token_type": "DPoP"})
    with (
        connect(scripted, **smart(tmp_path, ec.generate_private_key(ec.SECP384R1()))) as client,
        pytest.raises(FhirServerError, match="no bearer token"),
    ):
        client.check_reachable()
    assert scripted.requests("GET /fhir/metadata") == []


def test_a_key_that_smart_does_not_allow_is_refused(scripted, tmp_path):
    for key in (ec.generate_private_key(ec.SECP256R1()), rsa.generate_private_key(65537, 1024)):
        with pytest.raises(InputError, match="2048 bits or more, or on P-384"):
            connect(scripted, **smart(tmp_path, key))


def test_a_proxy_is_trusted_by_the_same_certificates_as_the_server(scripted, tmp_path):
    certificate = self_signed(tmp_path)
    with running_scripted(certificate) as proxy:
        proxy.offer("Patient")
        with connect(scripted, proxy=f"https://{proxy.host}", ca_file=certificate, retries=0) as client:
            assert client.types == ("Patient",)


def test_a_ca_file_that_cannot_be_used_is_named(scripted, tmp_path):
    (tmp_path / "text.pem").write_text("no certificate")
    for name in ("text.pem", "missing.pem"):
        with pytest.raises(InputError, match=f"{name}, the ca_file"):
            connect(scripted, ca_file=tmp_path / name)


def test_a_file_host_may_be_listed_with_its_default_port(scripted, tmp_path):
    # The scripted server stands as the proxy, so that nothing is sent to port 80.
    scripted.on("GET /file", b"content")
    with (
        connect(scripted, proxy=scripted.root, file_hosts=("127.0.0.1:80",)) as client,
        (tmp_path / "file").open("wb") as file,
    ):
        client.transport.download("http://127.0.0.1:80/file", file, False, "download")
    assert (tmp_path / "file").read_bytes() == b"content"


def test_no_answers_headers_reach_a_debug_log(scripted, caplog):
    caplog.set_level(logging.DEBUG)
    scripted.on("POST /fhir/Patient", Reply(status=201, headers={"Location": "Patient/mrn-1"}))
    with connect(scripted) as client:
        assert client.create(patient("a")).assigned_id() == "mrn-1"
    assert "mrn-1" not in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "http://ehr.example/fhir"}, "unencrypted"),
        ({"url": "https://me:secret@ehr.example/fhir"}, "no password"),
        ({"url": "https://ehr.example:port/fhir"}, "must be an http"),
        ({"url": "https://[ehr/fhir"}, "must be an http"),
        ({"url": "ehr.example"}, "must be an http"),
        ({"url": "https://ehr.example:99999/fhir"}, "must be an http"),
        ({"proxy": "me:secret@proxy"}, "proxy must be"),
        ({"poll_seconds": float("inf")}, "at most"),
        ({"client_id": "a"}, "all of"),
        ({"poll_seconds": 0}, "above 0"),
        ({"topics": ("t",)}, "need an endpoint"),
        ({"since": datetime(2024, 1, 1)}, "time zone"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        FhirServerSettings(**{"url": "https://ehr.example/fhir"} | settings)
