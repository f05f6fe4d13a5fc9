from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd
import pytest

import sequela as sq
from tests.fhir_servers import condition, fhir_token, patient, prescription, scripted, sekmet  # noqa: F401


@dataclass
class Harm:
    """A planted reaction, and a day on which the drug is its likely cause."""

    drug: str
    reaction: str
    day: int

    def story(self, name, onset=date(2024, 3, 20)):
        """A patient, her prescription and then her symptom."""
        return [
            patient(name),
            prescription(
                f"{name}-order", name, f"{self.drug} 10 MG Oral Tablet", onset - timedelta(self.day)
            ),
            condition(f"{name}-symptom", name, self.reaction, onset),
        ]


@pytest.fixture(scope="session")
def harm(simulated, copy_of, score):
    """Of the planted pairs, the one whose cases on some day of the course are the clearest."""
    planted = simulated.read_truth("pairs")[["drug_concept_id", "reaction_concept_id"]]
    cases = sq.connect(copy_of("duckdb", score)).table("adr_case").merge(planted)
    cases["day"] = (
        pd.to_datetime(cases["event_date"]) - pd.to_datetime(cases["exposure_start_date"])
    ).dt.days
    clearest = cases[cases["day"].between(1, 14)].groupby(["drug_name", "reaction_name", "day"])[
        "probability"
    ]
    drug, reaction, day = clearest.median()[clearest.size() >= 3].idxmax()
    return Harm(drug, reaction, int(day))


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name in ("duties.FIRST_RETRY_SECONDS", "catching_up.LEAST_POLL_SECONDS"):
        monkeypatch.setattr(f"sequela.server.exchange.{name}", 0.05)
    monkeypatch.setattr("fhir_adapter.client.connection.transport.FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture
def rows():
    """A table of a running server, as a list of dicts."""

    def read(client, table):
        with client.hospital.reading() as db:
            return db.read(table).to_pylist()

    return read
