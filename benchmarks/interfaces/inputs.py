"""A simulated hospital in every form that a feature takes."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import sequela as sq
from tests.fhir_hospital import export_fhir
from tests.fhir_servers import Reply, running_scripted

# Nothing was tuned on this hospital.
SEED = 501
STUDY = Path(__file__).resolve().parents[2] / "examples" / "hospital_stays.toml"


@dataclass(frozen=True)
class Inputs:
    patients: int
    cdm: Path
    fhir: Path
    fhir_url: str
    leaflets: Path
    controls: Path
    opinions: Path


@contextmanager
def simulated_inputs(folder: Path, patients: int) -> Iterator[Inputs]:
    """With a FHIR server on loopback that offers the same records as a bulk export."""
    hospital = sq.simulate(folder / "hospital", patients, SEED)
    *vocabulary, fhir = export_fhir(hospital, folder / "fhir")
    exported = list(fhir.iterdir())
    for file in vocabulary:
        shutil.copy(file, fhir)
    listed = pd.read_csv(hospital.leaflets)
    opinions = pd.DataFrame({"drug": listed["drug_concept_id"], "reaction": listed["reaction_concept_id"]})
    opinions.assign(author="Pharmacy", support=0.8).to_csv(folder / "opinions.csv", index=False)

    with running_scripted() as server:
        server.offer(*(file.stem for file in exported))
        server.on("GET /fhir/$export", Reply(status=202, headers={"Content-Location": f"{server.root}/job"}))
        output = [{"type": file.stem, "url": f"{server.root}/{file.name}"} for file in exported]
        manifest = {"transactionTime": "2025-01-01T00:00:00Z", "requiresAccessToken": False, "output": output}
        server.on("GET /job", manifest)
        server.on("DELETE /job", Reply(status=202))
        for file in exported:
            server.on(f"GET /{file.name}", lambda _, file=file: file.read_bytes())
        yield Inputs(
            patients,
            hospital.cdm,
            fhir,
            server.url,
            hospital.leaflets,
            hospital.controls,
            folder / "opinions.csv",
        )
