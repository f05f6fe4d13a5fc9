"""A small scored hospital to send notifications to, and the notifications."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import sequela as sq
from sequela.demonstration import HOSPITAL
from tests import postgres
from tests.server_process import ServerProcess

ENGINES = ["duckdb", "postgres"]
PATIENTS = 200
# Each Observation's value is its number above this, which no simulated lab reaches.
FIRST_VALUE = 10_000_000

_OBSERVATION = json.dumps(
    {
        "resourceType": "Observation",
        "id": "result-%d",
        "meta": {"versionId": "1", "lastUpdated": "2024-03-01T09:30:00Z"},
        "status": "final",
        "category": [
            {
                "coding": [
                    {
                        "system": "http://terminology.hl7.org/CodeSystem/observation-category",
                        "code": "laboratory",
                    }
                ]
            }
        ],
        "code": {"coding": [{"system": "http://loinc.org", "code": "777-3", "display": "Platelets"}]},
        "subject": {"reference": "Patient/patient-%d"},
        "effectiveDateTime": "2024-03-01T09:00:00Z",
        "valueQuantity": {"value": "VALUE", "system": "http://unitsofmeasure.org", "code": "/mL"},
    }
).replace('"VALUE"', "%d")


def observation(number: int) -> tuple[str, bytes]:
    """The path and body of a lab result, as HAPI would PUT it."""
    body = _OBSERVATION % (number, number % PATIENTS, FIRST_VALUE + number)
    return f"/fhir/Observation/result-{number}", body.encode()


@contextmanager
def scored_hospital(engine: str) -> Iterator[tuple[str, postgres.Server | None]]:
    """Its --db, and the PostgreSQL server, with fsync on, if that is the engine."""
    running = postgres.running_server(durable=True) if engine == "postgres" else nullcontext()
    with tempfile.TemporaryDirectory(prefix="sequela-benchmark-") as folder, running as server:
        target = server.new_database() if server else str(Path(folder, "hospital.duckdb"))
        files = sq.simulate(folder, 1000, 0, **HOSPITAL)
        sq.connect(target).run(files.cdm, leaflets=files.leaflets, controls=files.controls, out=None)
        yield target, server


def admit_patients(server: ServerProcess) -> str:
    """Send the patients that the results belong to, and return a token that may only send."""
    patient = {"resourceType": "Patient", "gender": "female", "birthDate": "1960-05-01"}
    entries = [{"resource": patient | {"id": f"patient-{number}"}} for number in range(PATIENTS)]
    bundle = {"resourceType": "Bundle", "type": "collection", "entry": entries}
    with server.client() as client:
        client.post("/fhir", json=bundle).raise_for_status()
        made = client.post("/api/tokens", json={"name": "FHIR server", "rights": ["send"]})
    wait_until_applied(server)
    return made.raise_for_status().json()["token"]


def wait_until_applied(server: ServerProcess, seconds: float = 600) -> None:
    with server.client() as client:
        server.wait_until(lambda: client.get("/api/inbox").json() == [], seconds)
