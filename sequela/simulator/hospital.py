"""Simulates a hospital into a folder, one group of patients at a time."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from omop_adapter.errors import InputError
from omop_adapter.progress import step
from omop_adapter.schema.cdm import CDM_TABLES
from sequela.simulator import truth
from sequela.simulator.blueprint import Blueprint, draw_blueprint
from sequela.simulator.histories import draw_histories
from sequela.simulator.records import Columns, Recorder
from sequela.simulator.settings import HospitalSettings, World
from sequela.simulator.symptoms import draw_symptoms
from sequela.simulator.vocabulary import vocabulary_tables

GROUP_SIZE = 5_000

_WRITERS = {".parquet": pyarrow.parquet.ParquetWriter, ".csv": pyarrow.csv.CSVWriter}


@dataclass(frozen=True)
class Hospital:
    """A simulated hospital's folder."""

    folder: Path

    @property
    def cdm(self) -> Path:
        return self.folder / "cdm"

    @property
    def leaflets(self) -> Path:
        return self.folder / "leaflets.csv"

    @property
    def controls(self) -> Path:
        return self.folder / "controls.csv"

    @property
    def truth(self) -> Path:
        return self.folder / "truth"

    @property
    def manifest(self) -> Path:
        return self.truth / "hospital.json"

    @property
    def settings(self) -> HospitalSettings:
        return HospitalSettings(**json.loads(self.manifest.read_text())["settings"])

    @property
    def rows(self) -> dict[str, int]:
        """The number of rows in each CDM table."""
        return json.loads(self.manifest.read_text())["rows"]

    def read_truth(self, name: str) -> pd.DataFrame:
        """One of "pairs", "interactions", "symptoms" and "ideal"."""
        if name in ("pairs", "interactions"):
            return pd.read_csv(self.truth / f"{name}.csv")
        return pyarrow.parquet.read_table(self.truth / f"{name}.parquet").to_pandas(date_as_object=False)


def simulate(
    out_dir: str | Path, patients: int = 20_000, seed: int = 0, world: World = "mixed", **options: Any
) -> Hospital:
    """Write an OMOP 5.4 hospital, its leaflets, negative controls and planted truth to `out_dir`.

    `options` are the other fields of `HospitalSettings`. An earlier simulation there is replaced.
    """
    settings = HospitalSettings(patients=patients, seed=seed, world=world, **options)
    hospital = Hospital(Path(out_dir))
    blueprint = draw_blueprint(settings, np.random.default_rng([seed, 0]))
    _claim_folder(hospital, settings)

    leaflets, controls = truth.draw_knowledge(blueprint, np.random.default_rng([seed, 1]))
    leaflets.to_csv(hospital.leaflets, index=False)
    controls.to_csv(hospital.controls, index=False)
    truth.true_pairs(blueprint).to_csv(hospital.truth / "pairs.csv", index=False)
    truth.true_interactions(blueprint).to_csv(hospital.truth / "interactions.csv", index=False)

    rows: Counter[str] = Counter()
    with ExitStack() as open_files:
        writers = {}
        for path, table in _tables(hospital, blueprint):
            if path not in writers:
                writers[path] = open_files.enter_context(_WRITERS[path.suffix](path, table.schema))
            writers[path].write_table(table)
            if path.parent == hospital.cdm:
                rows[path.stem] += len(table)
    _write_manifest(hospital, settings, rows)
    return hospital


def _claim_folder(hospital: Hospital, settings: HospitalSettings) -> None:
    """Only a simulation's files are ever overwritten."""
    taken = [
        path for path in (hospital.cdm, hospital.truth, hospital.leaflets, hospital.controls) if path.exists()
    ]
    if taken and not hospital.manifest.exists():
        raise InputError(f"{taken[0]} exists and is not part of a simulated hospital. Choose another folder.")
    try:
        hospital.truth.mkdir(parents=True, exist_ok=True)
        _write_manifest(hospital, settings, {})
        hospital.cdm.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write to {hospital.folder}: {error.strerror}.") from error
    for table in CDM_TABLES:
        for suffix in _WRITERS:
            (hospital.cdm / f"{table}{suffix}").unlink(missing_ok=True)


def _write_manifest(hospital: Hospital, settings: HospitalSettings, rows: dict[str, int]) -> None:
    hospital.manifest.write_text(json.dumps({"settings": asdict(settings), "rows": rows}, indent=2) + "\n")


def _tables(hospital: Hospital, blueprint: Blueprint) -> Iterator[tuple[Path, pa.Table]]:
    """Pieces of each file, in order."""
    settings = blueprint.settings

    def as_cdm(tables: dict[str, Columns]) -> Iterator[tuple[Path, pa.Table]]:
        for name, columns in tables.items():
            yield hospital.cdm / f"{name}.{settings.file_format}", _cdm_table(name, columns)

    yield from as_cdm(vocabulary_tables(blueprint))
    recorder = Recorder(blueprint)
    symptoms_so_far = 0
    with step("Simulating patients", total=settings.patients) as advance:
        for done in range(0, settings.patients, GROUP_SIZE):
            count = min(GROUP_SIZE, settings.patients - done)
            rng = np.random.default_rng([settings.seed, 2, done])
            histories, events, ideal = draw_symptoms(blueprint, draw_histories(blueprint, count, rng), rng)
            yield from as_cdm(recorder.record(histories, events, done + 1, rng))
            for name, table in truth.true_causes(
                blueprint, events, ideal, done + 1, symptoms_so_far + 1
            ).items():
                yield hospital.truth / f"{name}.parquet", table
            symptoms_so_far += len(events)
            advance(count)


def _cdm_table(name: str, columns: Columns) -> pa.Table:
    """The table with all of its CDM columns, empty where none is given."""
    schema = CDM_TABLES[name].arrow_schema()
    length = len(next(iter(columns.values())))
    arrays = {field.name: pa.nulls(length, field.type) for field in schema}
    for column, values in columns.items():
        array = pa.array(np.full(length, values) if np.isscalar(values) else values)
        wanted = schema.field(column).type
        arrays[column] = (array.cast(pa.int32()) if wanted == pa.date32() else array).cast(wanted)
    return pa.table(arrays)
