import gzip
import json
import socket
import ssl
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st

from sequela.server.web.limits import nesting_of
from sequela.server.web.protocol import CarefulHttp
from tests.server_process import OWNER_TOKEN

MEGABYTE = 2**20


@pytest.fixture(scope="module")
def limited(serving, new_file):
    limits = {"body_megabytes": 1, "nesting": 10}
    with serving(new_file(), services=[], limits=limits) as client:
        yield client


def patient_of(size):
    return b'{"resourceType": "Patient", "id": "1"}'.ljust(size)


def refusal(answer):
    assert answer.headers["Content-Type"] == "application/fhir+json"
    return answer.status_code, answer.json()["issue"][0]["code"]


@pytest.mark.parametrize(
    ("pack", "encoding"),
    [
        (bytes, "identity"),
        (lambda body: iter([body]), "identity"),
        (gzip.compress, "gzip"),
        (zlib.compress, "deflate"),
    ],
    ids=["whole", "chunked", "gzip", "deflate"],
)
def test_the_size_limit_holds_to_the_byte_however_the_body_is_sent(limited, pack, encoding):
    headers = {"Content-Encoding": encoding}
    assert limited.post("/fhir", content=pack(patient_of(MEGABYTE)), headers=headers).status_code == 200
    refused = limited.post("/fhir", content=pack(patient_of(MEGABYTE + 1)), headers=headers)
    assert refusal(refused) == (413, "too-long")
    assert "1,048,576 bytes" in refused.text


@pytest.mark.parametrize(
    ("body", "encoding", "status"),
    [(b"{}", "br", 415), (b"{}", "gzip", 400), (gzip.compress(patient_of(99))[:-4], "gzip", 400)],
)
def test_a_body_that_cannot_be_unpacked_is_refused(limited, body, encoding, status):
    assert refusal(limited.post("/fhir", content=body, headers={"Content-Encoding": encoding}))[0] == status


def test_the_refusal_of_a_coding_names_those_that_are_read(limited):
    refused = limited.post("/fhir", content=b"{}", headers={"Content-Encoding": "br"})
    assert refused.headers["Accept-Encoding"] == "gzip, deflate"


def test_the_sign_in_page_takes_only_a_small_body(limited):
    assert refusal(limited.post("/sign-in", data={"token": "x" * 10_000})) == (413, "too-long")


@pytest.mark.parametrize("path", ["/fhir", "/api/opinions"])
@pytest.mark.parametrize("levels", [11, 400_000])
def test_deep_nesting_is_refused(limited, path, levels):
    refused = limited.post(path, content=b"[" * levels + b"]" * levels)
    assert refusal(refused) == (400, "invalid")
    assert "limit of 10 levels" in refused.text


def test_brackets_in_text_and_in_long_lists_are_not_nesting(limited):
    patient = {
        "resourceType": "Patient",
        "text": '\\"' + "[{" * 50,
        "name": [{}] * 50,
        "x": [[[[[[[[[]]]]]]]]],
    }
    assert limited.post("/fhir", json=patient).status_code == 200


@contextmanager
def connection_to(app, idle_seconds):
    configuration = uvicorn.Config(
        app, http=CarefulHttp, lifespan="off", log_config=None, timeout_keep_alive=idle_seconds
    )
    server = uvicorn.Server(configuration)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as thread:
        thread.submit(server.run, [listener])
        try:
            with socket.create_connection(listener.getsockname(), timeout=30) as connection:
                yield connection
        finally:
            server.should_exit = True


@pytest.mark.parametrize("sent", [b"GET /health HTTP/1.1\r\n", b"\r\n\r\n"])
def test_a_connection_that_never_finishes_its_first_request_is_closed(limited, sent):
    with connection_to(limited.app, 0.05) as connection:
        connection.sendall(sent)
        assert connection.recv(1) == b""


def test_a_connection_is_closed_when_idle_after_a_refusal_whose_body_came_late(limited):
    with connection_to(limited.app, 0.3) as connection, connection.makefile("rb") as answer:
        connection.sendall(b"POST /fhir HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n")
        assert answer.readline().split()[1] == b"401"
        connection.sendall(b"{}")
        assert answer.read().endswith(b"}]}")


def test_https_on_a_plain_port_is_refused_at_once(limited):
    with connection_to(limited.app, 600) as connection, pytest.raises(ssl.SSLError):
        ssl.create_default_context().wrap_socket(connection, server_hostname="127.0.0.1")


def test_a_trailer_is_not_taken_for_a_header(limited):
    head = "POST /fhir HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
    with connection_to(limited.app, 600) as connection:
        connection.sendall(f"{head}0\r\nAuthorization: Bearer {OWNER_TOKEN}\r\n\r\n".encode())
        assert connection.recv(4096).split()[1] == b"401"


def depth_of(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if children is None else 1 + max(map(depth_of, children), default=0)


AWKWARD = st.text('[]{}"\\é', max_size=6)


@given(st.recursive(AWKWARD, lambda inner: st.lists(inner) | st.dictionaries(AWKWARD, inner), max_leaves=12))
def test_nesting_agrees_with_the_parsed_value(value):
    assert nesting_of(json.dumps(value).encode()) == depth_of(value)


def test_rates_are_kept_for_each_token_and_apart_for_notifications(serving, new_file):
    limits = {"requests_per_second": 0.001, "notifications_per_second": 0.001}
    with serving(new_file(), services=[], limits=limits) as client:
        assert client.get("/api/tokens").status_code == 200
        refused = client.get("/api/tokens")
        assert refusal(refused) == (429, "throttled")
        assert 900 < int(refused.headers["Retry-After"]) <= 1000
        assert [client.post("/fhir").status_code for _ in range(2)] == [200, 429]
        other = {"Authorization": f"Bearer {client.hospital.keyring.reissue('HAPI', ['send'])}"}
        assert client.post("/fhir", headers=other).status_code == 200
        assert client.get("/health").status_code == 200


def test_wrong_tokens_are_throttled_without_shutting_out_honest_callers(serving, new_file):
    with serving(new_file(), services=[], limits={"failed_sign_ins_per_minute": 2}) as client:
        wrong = {"Authorization": "Bearer wrong"}
        assert [client.post("/fhir", headers=wrong).status_code for _ in range(3)] == [401, 401, 429]
        assert refusal(client.post("/sign-in", data={"token": "wrong"})) == (429, "throttled")
        assert client.post("/fhir").status_code == 200
