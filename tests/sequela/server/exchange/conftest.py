from dataclasses import dataclass
from datetime import date, timedelta

import pytest

from tests.fhir_servers import condition, fhir_token, patient, prescription, scripted, sekmet  # noqa: F401


@dataclass
class Harm:
    """A planted reaction, and a day on which the drug is its likely cause."""

    drug: str
    drug_id: int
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
def harm(simulated):
    planted = simulated.read_truth("pairs").sort_values("peak_daily_hazard", ascending=False)
    pair = planted[planted["window_start_day"].between(0, 14)].iloc[0]
    day = max(1, (2 * pair["window_start_day"] + pair["window_end_day"]) // 3)
    return Harm(pair["drug_name"], int(pair["drug_concept_id"]), pair["reaction_name"], int(day))


@pytest.fixture
def rows():
    """A table of a running server, as a list of dicts."""

    def read(client, table):
        with client.hospital.reading() as db:
            return db.read(table).to_pylist()

    return read
