"""Order of rows and files, number of cores and Python's hash seed make no difference."""

import os
import random
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from tests.fhir_hospital import export_fhir
from tests.reliability import states
from tests.reliability.commands import Command
from tests.sequela.comparison import assert_same

pytestmark = pytest.mark.slow


def run_on_one_core(inputs, hospital, folder):
    """In a new interpreter, whose hash seed is not that of the other commands."""
    target = str(folder / "shuffled.duckdb")
    subprocess.run(
        [sys.executable, "-m", "sequela", "run", *inputs, "--leaflets", hospital.leaflets, "--db", target],
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        preexec_fn=lambda: os.sched_setaffinity(0, [max(os.sched_getaffinity(0))]),
        check=True,
    )
    return states.published(target)


def test_shuffled_omop(hospital, undisturbed, tmp_path):
    chance, inputs = random.Random(0), []
    for file in sorted(hospital.cdm.iterdir()):
        rows = pq.read_table(file)
        order = chance.sample(range(len(rows)), len(rows))
        for half in (0, 1):
            inputs.append(tmp_path / str(half) / file.name)
            inputs[-1].parent.mkdir(exist_ok=True)
            pq.write_table(rows.take(order[half::2]), inputs[-1])
    chance.shuffle(inputs)
    assert_same(undisturbed.published, run_on_one_core(inputs, hospital, tmp_path))


def test_shuffled_fhir(hospital, tmp_path):
    *vocabulary, export = export_fhir(hospital, tmp_path / "export")
    in_order = str(tmp_path / "in_order.duckdb")
    Command(["run", *vocabulary, export, "--leaflets", hospital.leaflets], in_order, tmp_path).succeed()
    expected = states.published(in_order)
    assert expected["adr_signal"]["is_signal"].any()

    lines = [line for file in sorted(export.iterdir()) for line in file.read_text().splitlines()]
    random.Random(0).shuffle(lines)
    parts = [tmp_path / f"{part}.ndjson" for part in range(3)]
    for part, file in enumerate(parts):
        file.write_text("\n".join(lines[part::3]))
    assert_same(expected, run_on_one_core([*parts, *vocabulary], hospital, tmp_path))
