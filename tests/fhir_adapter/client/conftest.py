import pytest

from tests.fhir_servers import fhir_token, running_scripted, scripted, sekmet  # noqa: F401 (fixtures)


@pytest.fixture
def elsewhere():
    """Another server, which nobody configured."""
    with running_scripted() as server:
        yield server


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("fhir_adapter.client.connection.transport.FIRST_PAUSE_SECONDS", 0.01)
