"""FHIR servers on loopback: sekmet-fhir, which is independent, and a scripted one for what it lacks."""

import json
import socket
import ssl
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

FHIR_TOKEN = "the-token-of-the-fhir-server"


def eventually(check, seconds=90):
    """The first truthy result of `check`."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def self_signed(folder):
    """A PEM file with a certificate for 127.0.0.1, and its key."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Test")
    now, day = datetime.now(UTC), timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    (path := folder / "certificate.pem").write_bytes(certificate.public_bytes(Encoding.PEM) + private)
    return path


class Sekmet:
    """A client of the server, standing for the hospital's staff."""

    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {FHIR_TOKEN}"}, timeout=60)

    def put(self, *resources):
        for each in resources:
            self.http.put(f"{each['resourceType']}/{each['id']}", json=each).raise_for_status()

    def delete(self, reference):
        self.http.delete(reference).raise_for_status()

    def all(self, resource_type):
        found = self.http.get(resource_type, params={"_count": 1000}).raise_for_status().json()
        return [entry["resource"] for entry in found.get("entry", [])]


@contextmanager
def running_sekmet(folder, port=0, **server_auth):
    from sekmet.config import Settings
    from sekmet.main import create_app

    with socket.create_server(("127.0.0.1", port)) as listener:
        port = listener.getsockname()[1]
        settings = Settings(
            base_url=f"http://127.0.0.1:{port}/fhir",
            host="127.0.0.1",
            port=port,
            data_dir=str(folder),
            db_path=":memory:",
            simulator={"enabled": False, "delay_seconds": 0},
            subscriptions={"retries": 1},
            server_auth={"types": ["bearer", "smart"], "tokens": [FHIR_TOKEN]} | server_auth,
            log_inbound=False,
        )
        server = uvicorn.Server(uvicorn.Config(create_app(settings), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        sekmet = Sekmet(settings.base_url)
        try:
            yield sekmet
        finally:
            # Its heartbeats would go on after it has stopped.
            for each in sekmet.all("Subscription"):
                sekmet.delete(f"Subscription/{each['id']}")
            sekmet.http.close()
            server.should_exit = True
            thread.join()


@dataclass
class Reply:
    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_short: bool = False


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


class Scripted:
    """`on("GET /fhir/Patient", a, b)` answers with each in turn, and then with the last. Others get 404.

    An answer is a `Reply`, a body, or a function of the request that returns either.
    """

    def __init__(self, port):
        self.host = f"127.0.0.1:{port}"
        self.root = f"http://{self.host}"
        self.url = f"{self.root}/fhir"
        self.seen = []
        self._answers = {}

    def on(self, request, *answers):
        self._answers[request] = list(answers)

    def offer(self, *types, software="", interactions=(), system=()):
        resources = [{"type": each, "interaction": [{"code": i} for i in interactions]} for each in types]
        rest = {"mode": "server", "resource": resources, "interaction": [{"code": each} for each in system]}
        statement = {"resourceType": "CapabilityStatement", "software": {"name": software}, "rest": [rest]}
        self.on("GET /fhir/metadata", statement)

    def requests(self, request):
        return [each for each in self.seen if f"{each.method} {each.path}" == request]

    def answer(self, seen):
        self.seen.append(seen)
        answers = self._answers.get(f"{seen.method} {seen.path}", [Reply(status=404)])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(seen) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(answer)


@contextmanager
def running_scripted(certificate=None):
    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = scripted.answer(Seen(self.command, url.path, parse_qs(url.query), self.headers, body))
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response_only(reply.status)
            for name, value in ({"Date": self.date_time_string()} | reply.headers).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(content) + reply.cut_short))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_DELETE = handle_any

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        scripted = Scripted(server.server_port)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield scripted
        finally:
            server.shutdown()


def page(*resources, next_url=None, **more):
    links = [{"relation": "next", "url": next_url}] if next_url else []
    return {
        "resourceType": "Bundle",
        "link": links,
        "entry": [{"resource": each} for each in resources],
    } | more


def outcome(code, severity="error"):
    issue = {"severity": severity, "code": code, "diagnostics": "about Ada Lovelace"}
    return {"resourceType": "OperationOutcome", "issue": [issue]}


def patient(patient_id, born="1960-02-03", **more):
    return {"resourceType": "Patient", "id": patient_id, "gender": "female", "birthDate": born} | more


def condition(condition_id, patient_id, name="Nausea", onset="2024-03-05", **more):
    return {
        "resourceType": "Condition",
        "id": condition_id,
        "subject": {"reference": f"Patient/{patient_id}"},
        "code": {"text": name},
        "onsetDateTime": str(onset),
    } | more


def prescription(order_id, patient_id, name, start="2024-03-01", **more):
    return (
        {
            "resourceType": "MedicationRequest",
            "id": order_id,
            "status": "active",
            "intent": "order",
            "subject": {"reference": f"Patient/{patient_id}"},
            "authoredOn": str(start),
        }
        | ({"medicationCodeableConcept": {"text": name}} if name else {})
        | more
    )


@pytest.fixture(autouse=True)
def fhir_token(monkeypatch):
    monkeypatch.setenv("SEQUELA_FHIR_TOKEN", FHIR_TOKEN)


@pytest.fixture
def sekmet(tmp_path):
    with running_sekmet(tmp_path / "sekmet") as server:
        yield server


@pytest.fixture
def scripted():
    with running_scripted() as server:
        server.offer("Patient", "Condition")
        yield server
