"""The commands, with the server in a process of its own."""

import socket
import ssl
import time
from pathlib import Path

import httpx
import psycopg
import pytest
from typer.testing import CliRunner

import sequela as sq
from benchmarks.server.crashes import crash_under_load
from omop_adapter.errors import InputError, SequelaError
from sequela.cli import app
from sequela.server.settings import read_settings, secret
from tests.fhir_servers import self_signed
from tests.server_process import OWNER_TOKEN, ServerProcess

pytestmark = pytest.mark.slow


def sequela(*arguments, token=""):
    """What a command prints, or its error."""
    result = CliRunner().invoke(app, list(map(str, arguments)), env={"SEQUELA_TOKEN": token})
    assert result.exit_code == 0 or isinstance(result.exception, SequelaError)
    return str(result.exception or result.stdout)


@pytest.fixture(scope="module")
def own_process(tmp_path_factory):
    """On a new file, with no token set."""
    folder = tmp_path_factory.mktemp("serve")
    (folder / "server.toml").write_text("[limits]\nbody_megabytes = 1\nbody_seconds = 0.5\n")
    with ServerProcess(folder / "new.duckdb", "--config", folder / "server.toml", token=None) as running:
        running.file = folder / "new.duckdb"
        running.token = running.printed.splitlines()[1]
        running.headers = {"Authorization": f"Bearer {running.token}"}
        yield running
        assert running.stop() == 0
        assert running.token not in running.log and "Traceback" not in running.log
    assert not (folder / "new.duckdb.wal").exists()


def test_it_serves_on_loopback_with_the_token_that_it_shows(own_process):
    assert own_process.url.startswith("http://127.0.0.1:")
    with own_process.client() as client:
        assert client.get("/api/signals").json()["total"] == 0
        assert client.get("/api/signals", headers={"Authorization": "Bearer"}).status_code == 401


def test_while_it_holds_the_file_tokens_are_managed_through_it(own_process):
    refused = sequela("token", "add", "Ward 3", "--db", own_process.file)
    assert all(words in refused for words in ("sequela serve", "--server", f"PID {own_process.process.pid}"))

    def token(*arguments):
        return sequela("token", *arguments, "--server", own_process.url, token=own_process.token)

    ward = {"Authorization": f"Bearer {token('add', 'Ward 3', '--rights', 'read,review').strip()}"}
    with own_process.client() as client:
        assert client.get("/api/signals", headers=ward).status_code == 200
        token("revoke", "Ward 3")
        assert client.get("/api/signals", headers=ward).status_code == 401
    assert all(words in token("list") for words in ("Ward 3", "read, review", "revoked"))
    assert "No token in use" in token("revoke", "Ward 3")


@pytest.mark.parametrize(
    ("framing", "sent", "status"),
    [
        ("Content-Length: 2000000", b"", b"413"),
        ("Transfer-Encoding: chunked", b"100001\r\n" + bytes(0x100001) + b"\r\n", b"413"),
        ("Content-Length: 10", b"{", b"408"),
        ("Cookie: " + "a" * 70_000, b"", b"431"),
    ],
    ids=["declared", "chunked", "stalled", "headers"],
)
def test_a_request_past_a_limit_is_refused_before_it_ends(own_process, framing, sent, status):
    head = f"POST /fhir HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {own_process.token}\r\n{framing}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", own_process.port), timeout=30) as connection:
        connection.sendall(head.encode() + sent)
        assert connection.recv(4096).split()[1] == status


def test_a_head_that_follows_another_request_in_its_packet_is_limited_too(own_process):
    with socket.create_connection(("127.0.0.1", own_process.port), timeout=30) as connection:
        connection.sendall(b"HEAD /health HTTP/1.1\r\nHost: a\r\n\r\nGET /health HTTP/1.1\r\nCookie: ")
        assert connection.recv(4096).split()[1] == b"200"
        connection.sendall(b"a" * 66_000)
        assert connection.recv(4096).split()[1] == b"431"


def test_the_body_is_read_when_a_client_offers_an_upgrade(own_process):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    with own_process.client() as client:
        assert client.post("/fhir", json={"resourceType": "Patient"}, headers=offer).status_code == 200
        assert "no resourceType" in client.post("/fhir", json={}, headers=offer).text


def test_a_port_in_use_is_one_message_and_leaves_no_file(own_process, tmp_path):
    with pytest.raises(InputError, match="Give another --port"):
        sq.connect(tmp_path / "other.duckdb").serve(port=own_process.port)
    assert not list(tmp_path.iterdir())


def test_on_postgres_tokens_change_beside_a_running_server(serving, postgres_server):
    target = postgres_server.new_database()
    with serving(target, services=[]) as client:
        ward = {"Authorization": f"Bearer {sq.connect(target).add_token('Ward 3', ['read'])}"}
        assert client.get("/api/signals", headers=ward).status_code == 200
        sq.connect(target).revoke_token("Ward 3")
        client.hospital.keyring.refresh()
        assert client.get("/api/signals", headers=ward).status_code == 401
        with pytest.raises(InputError, match="Another server"), serving(target, services=[]):
            pass


def test_a_second_server_is_refused_after_the_first_lost_its_connections(serving, postgres_server):
    target = postgres_server.new_database()
    here = "WHERE datname = current_database()"
    locks = f"SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid) {here} AND locktype = 'advisory'"
    with serving(target, services=[]), psycopg.connect(target, autocommit=True) as administrator:
        assert administrator.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM ({locks}) AS held"
        ).rowcount
        deadline = time.monotonic() + 60
        while not administrator.execute(locks).rowcount and time.monotonic() < deadline:
            time.sleep(0.1)
        with pytest.raises(InputError, match="Another server"), serving(target, services=[]):
            pass


def test_nothing_acknowledged_is_lost_or_doubled_by_crashes(target, request):
    database = request.getfixturevalue("postgres_server") if "://" in target else None
    tally = crash_under_load(target, kills=2, database=database, restarts=1 if database else 0)
    assert tally.acknowledged > 0
    assert (tally.lost, tally.doubled) == (0, 0)


def test_over_tls_behind_a_proxy_the_trail_has_the_callers_address(new_file, tmp_path, monkeypatch):
    certificate, config = self_signed(tmp_path), tmp_path / "server.toml"
    config.write_text(f"tls_certificate = '{certificate}'\ntrusted_proxies = ['127.0.0.1']")
    with ServerProcess(new_file(), "--config", config) as server:
        listing = ("token", "list", "--server", server.url)
        assert "certificate verify failed" in sequela(*listing, token=OWNER_TOKEN)
        trust = ssl.create_default_context(cafile=certificate)
        with httpx.Client(
            base_url=server.url, headers=server.headers, verify=trust, trust_env=False
        ) as proxy:
            token = {"name": "Ward 3", "rights": ["read"]}
            proxy.post("/api/tokens", json=token, headers={"X-Forwarded-For": "192.0.2.7"})
            assert [each["address"] for each in proxy.get("/api/audit").json()] == ["192.0.2.7"]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "Ward 3" in sequela(*listing, token=OWNER_TOKEN)


def test_flags_override_the_file(tmp_path):
    (tmp_path / "server.toml").write_text('port = 1\nhost = "::1"\n[live]\nrefit_hours = 6\n')
    settings = read_settings(tmp_path / "server.toml", port=2, host=None)
    assert (settings.port, settings.host, settings.live.refit_hours) == (2, "::1", 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('token = "PRIVATE"', "server.toml: token: there is no such setting"),
        ("[live]\nrefit_hour = 1", "live.refit_hour: there is no such setting"),
        ("[limits]\nnesting = 0", "limits.nesting: Input should be greater"),
        ("[limits]\nbody_megabytes = inf", "limits.body_megabytes"),
        ("[fhir]\nretries = 1", "fhir.url: Field required"),
        ('trusted_proxies = ["nginx"]', "trusted_proxies.0: .*give an IP address"),
        ('trusted_proxies = ["::1", "10.0.0.5/24"]', "trusted_proxies.1: .*give an IP address"),
        ("port = ", "not valid TOML"),
    ],
)
def test_a_slip_in_the_configuration_is_named(tmp_path, text, message):
    (tmp_path / "server.toml").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        read_settings(tmp_path / "server.toml")
    assert "PRIVATE" not in str(refusal.value)


def test_the_compose_files_configuration_is_valid():
    settings = read_settings(Path(sq.__file__).parents[1] / "docker" / "sequela.toml")
    assert settings.fhir.endpoint == "http://sequela:8000/fhir"


def test_a_secret_may_come_from_a_file(tmp_path, monkeypatch):
    (tmp_path / "token").write_text("from a file\n")
    monkeypatch.setenv("SEQUELA_TOKEN_FILE", str(tmp_path / "token"))
    assert secret("SEQUELA_TOKEN") == "from a file"
