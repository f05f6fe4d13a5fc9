import gzip
import json
import random
from datetime import UTC, datetime

import pytest

from fhir_adapter.client.errors import FhirServerError
from fhir_adapter.client.pulling import bulk
from fhir_adapter.client.rest import FhirClient
from fhir_adapter.client.settings import FhirServerSettings
from tests.fhir_servers import FHIR_TOKEN, Reply, condition, outcome, patient

TIME = "2024-05-01T12:00:00+02:00"


def lines(*resources):
    return b"".join(json.dumps(each).encode() + b"\n" for each in resources)


def manifest(*urls, token=True, **more):
    files = [{"type": "Patient", "url": url} for url in urls]
    return {"transactionTime": TIME, "requiresAccessToken": token, "output": files} | more


@pytest.fixture
def export(scripted, tmp_path):
    scripted.on(
        "GET /fhir/$export", Reply(status=202, headers={"Content-Location": f"{scripted.root}/status"})
    )
    scripted.on("DELETE /status", Reply(status=202))
    for name in "abc":
        scripted.on(f"GET /{name}", lines(patient(name)))

    def run(since=None, *arguments, **settings):
        with FhirClient(FhirServerSettings(scripted.url, **settings)) as client:
            return bulk.export(
                client, tmp_path, dict.fromkeys(client.types, since) if since else {}, *arguments
            )

    return run


def ids_in(done):
    return [json.loads(line).get("id") for path in done.files for line in path.read_bytes().splitlines()]


def test_an_independent_server_exports(sekmet, tmp_path):
    sekmet.put(patient("a"), patient("b"), condition("c", "a"))
    with FhirClient(FhirServerSettings(sekmet.url)) as client:
        assert sorted(ids_in(bulk.export(client, tmp_path, {}))) == ["a", "b", "c"]
    assert list((tmp_path / "sekmet" / "bulk").iterdir()) == []


def test_the_kick_off_follows_the_guide(scripted, export):
    scripted.on("GET /status", manifest())
    done = export(datetime(2024, 1, 2, tzinfo=UTC), None, ["Condition?code=a,b", "Patient?active=true"])
    (asked,) = scripted.requests("GET /fhir/$export")
    assert (asked.headers["Accept"], asked.headers["Prefer"]) == ("application/fhir+json", "respond-async")
    assert asked.query == {
        "_type": ["Patient,Condition"],
        "_since": ["2024-01-02T00:00:00Z"],
        "_typeFilter": ["Condition?code=a,b", "Patient?active=true"],
    }
    assert done.until == datetime(2024, 5, 1, 10, tzinfo=UTC)


def test_the_next_export_starts_where_this_one_began_though_the_server_names_its_end(
    scripted, export, caplog
):
    accepted = {"Content-Location": "/status", "Date": "Wed, 01 May 2024 07:00:00 GMT"}
    scripted.on("GET /fhir/$export", Reply(status=202, headers=accepted))
    scripted.on("GET /status", manifest("/a", token="true"))
    scripted.on("DELETE /status", Reply(status=404))
    assert export().until == datetime(2024, 5, 1, 7, tzinfo=UTC)
    assert "release" not in caplog.text


def test_a_server_with_only_post_at_patient_level(scripted, export):
    scripted.on("GET /fhir/$export", Reply(status=404))
    scripted.on("GET /fhir/Patient/$export", Reply(status=405))
    busy = Reply(status=429, headers={"Retry-After": "0"})
    scripted.on(
        "POST /fhir/Patient/$export", busy, Reply(status=202, headers={"Content-Location": "/status"})
    )
    scripted.on("GET /status", manifest("/a"))
    assert ids_in(export(datetime(2024, 1, 2, tzinfo=UTC))) == ["a"]
    assert json.loads(scripted.requests("POST /fhir/Patient/$export")[0].body)["parameter"] == [
        {"name": "_type", "valueString": "Patient,Condition"},
        {"name": "_since", "valueInstant": "2024-01-02T00:00:00Z"},
    ]


def test_polling_outlasts_progress_throttling_and_transient_faults(scripted, export):
    scripted.on(
        "GET /status",
        Reply(status=202),
        Reply(manifest("/a"), 202, {"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT"}),
        *[Reply(status=429, headers={"Retry-After": "0"})] * 3,
        Reply(outcome("transient"), 500),
        manifest("/a", link=[{"relation": "next", "url": "/status/2"}]),
    )
    scripted.on("GET /status/2", Reply(status=202), manifest("/a", "/b"))
    assert ids_in(export(retries=2)) == ["a", "b"]


def test_a_failed_export_is_an_error_and_is_released(scripted, export):
    scripted.on("GET /status", Reply(outcome("exception"), 500))
    with pytest.raises(FhirServerError, match=r"500 \(exception\)"):
        export()
    assert [each.method for each in scripted.seen if each.path == "/status"] == ["GET", "DELETE"]


@pytest.mark.parametrize("required", [True, False])
def test_files_get_the_token_only_if_the_manifest_asks(scripted, export, required):
    scripted.on("GET /status", manifest("/a", token=required))
    export()
    assert scripted.requests("GET /a")[0].headers["Authorization"] == (
        f"Bearer {FHIR_TOKEN}" if required else None
    )


@pytest.mark.parametrize("by_redirect", [False, True])
def test_files_elsewhere_need_listing_and_never_get_the_token(scripted, elsewhere, export, by_redirect):
    elsewhere.on("GET /x", lines(patient("x")))
    scripted.on("GET /a", Reply(status=307, headers={"Location": f"{elsewhere.root}/x"}))
    listed = manifest("/a" if by_redirect else f"{elsewhere.root}/x")
    scripted.on("GET /status", Reply(listed, headers={"Set-Cookie": "session=1; Path=/"}))
    with pytest.raises(FhirServerError, match="list it in file_hosts"):
        export()
    assert elsewhere.seen == []
    assert ids_in(export(file_hosts=(elsewhere.host,))) == ["x"]
    assert not {"Authorization", "Cookie"} & set(elsewhere.seen[0].headers)


def test_a_status_url_elsewhere_is_not_followed(scripted, elsewhere, export):
    scripted.on("GET /fhir/$export", Reply(status=202, headers={"Content-Location": elsewhere.url}))
    with pytest.raises(FhirServerError, match="not the configured server"):
        export(file_hosts=(elsewhere.host,))
    assert elsewhere.seen == []


def test_gzip_and_a_broken_download(scripted, export):
    packed = Reply(gzip.compress(lines(patient("a"))), headers={"Content-Encoding": "gzip"})
    scripted.on("GET /a", Reply(lines(patient("x"), patient("y")), cut_short=True), packed)
    scripted.on("GET /status", manifest("/a"))
    assert ids_in(export()) == ["a"]


@pytest.mark.parametrize("coding", ["gzip", "x-gzip", "GZIP"])
def test_every_member_of_a_gzip_file_is_read(scripted, export, coding):
    # RFC 1952, 2.2: a file is a series of members, as when a server joins parts that it packed apart.
    members = b"".join(gzip.compress(lines(patient(name))) for name in "xyz")
    scripted.on("GET /a", Reply(members, headers={"Content-Encoding": coding}))
    scripted.on("GET /status", manifest("/a"))
    assert ids_in(export()) == ["x", "y", "z"]


def test_a_large_gzip_file_arrives_unchanged(scripted, export):
    content = lines(*(patient(random.Random(n).randbytes(30).hex()) for n in range(12_000)))
    scripted.on("GET /a", Reply(gzip.compress(content, 1), headers={"Content-Encoding": "gzip"}))
    scripted.on("GET /status", manifest("/a"))
    assert [path.read_bytes() for path in export().files] == [content]


def test_a_gzip_stream_that_was_cut_is_never_taken_for_whole(scripted, export):
    # Stored, not deflated, so that it ends with the first line. A proxy has given it a fitting length.
    packed = gzip.compress(lines(patient("x"), patient("y")), 0).partition(b"}\n")
    scripted.on("GET /a", Reply(packed[0] + packed[1], headers={"Content-Encoding": "gzip"}))
    scripted.on("GET /status", manifest("/a"))
    with pytest.raises(FhirServerError, match="cut short"):
        export(retries=1)
    assert len(scripted.requests("GET /a")) == 2


def test_expired_links_are_fetched_again(scripted, export):
    scripted.on("GET /expired", Reply(status=403))
    scripted.on("GET /status", manifest("/a", "/expired", "/expired?2"), manifest("/a?new", "/b", "/c"))
    assert ids_in(export()) == ["a", "b", "c"]
    assert len(scripted.requests("GET /a")) == 1


def test_fresh_links_may_come_in_another_order(scripted, export):
    scripted.on("GET /b", Reply(status=403), lines(patient("b")))
    scripted.on("GET /status", manifest("/a?1", "/b?1"), manifest("/b?2", "/a?2"))
    assert ids_in(export()) == ["a", "b"]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([manifest("/lost")], "answered 404"),
        ([manifest("/a", "/lost"), manifest("/a")], "now lists other files"),
        ([manifest(output=[{"url": "/a", "count": 2}])], "1 of its 2 resources"),
        ([manifest(link=[{"relation": "next", "url": "/status"}])], "in a circle"),
        ([{"output": []}], "not the JSON"),
    ],
)
def test_an_incomplete_export_is_never_taken_for_whole(scripted, export, answers, message):
    scripted.on("GET /status", *answers)
    with pytest.raises(FhirServerError, match=message):
        export()


@pytest.mark.parametrize("name", ["error", "outcome"])
def test_errors_are_counted_and_warnings_are_not(scripted, export, name):
    scripted.on("GET /errors", lines(outcome("too-costly"), outcome("not-supported", "warning")))
    scripted.on("GET /status", manifest("/a", **{name: [{"type": "OperationOutcome", "url": "/errors"}]}))
    done = export()
    assert (ids_in(done), done.errors) == (["a"], {"too-costly": 1})
