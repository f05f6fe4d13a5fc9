"""The whole `run` on large simulated hospitals, with the time and peak memory of each step. Linux only.

python -m benchmarks.scale [--only paper many] [--share 1.0] [--keep DIR]

`paper` is the DEP-DST paper's hospital beside MedCAT, a tenth of it, and a rerun after 1% more patients.
`many` is 500,000 patients with short notes, and a tenth of that. `--share` shrinks both.
"""

from __future__ import annotations

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from benchmarks.harness import Cost, measure, show
from benchmarks.memory import MemoryWatch

PAPER = {"drugs": 300, "symptoms": 200, "causal_share": 0.01, "notes": 0.34, "note_bytes": 1500}
PRESCRIPTIONS_PER_PATIENT = 40
PEER_SAMPLE = 1_000
# Clear of the simulator's concept ids.
_FIRST_ADDED_CONCEPT = 1_800_000_000


@dataclass(frozen=True)
class Timed:
    whole: Cost
    steps: dict[str, dict[str, float]]

    def seconds(self, *steps: str) -> float:
        return sum(self.steps[step]["seconds"] for step in steps)


def simulate(folder: Path, patients: int, settings: dict[str, Any], names: pd.DataFrame | None) -> None:
    """Write `first`, and as `later` the records of another 1% of patients."""
    import sequela as sq

    if (folder / "ready").exists():
        return
    hospital = sq.simulate(folder, patients + patients // 100, seed=401, **settings)
    if settings is PAPER:
        _repeat_prescriptions(hospital.cdm / "drug_exposure.parquet", hospital.rows["person"])
    for part in ("first", "later"):
        (folder / part).mkdir(exist_ok=True)
    for file in hospital.cdm.iterdir():
        rows = ds.dataset(file)
        if "person_id" not in rows.schema.names:
            file.rename(folder / "first" / file.name)
            continue
        is_first = ds.field("person_id") <= patients
        for part, chosen in (("first", is_first), ("later", ~is_first)):
            with pq.ParquetWriter(folder / part / file.name, rows.schema) as writer:
                for batch in rows.to_batches(filter=chosen):
                    writer.write_batch(batch)
        file.unlink()
    if names is not None:
        _add_names(folder / "first" / "concept.parquet", names)
    (folder / "ready").touch()


def _repeat_prescriptions(file: Path, patients: int) -> None:
    """Record some prescriptions twice, as an order and its dispensing are, to reach the paper's number."""
    rows = pq.read_table(file).to_pandas(types_mapper=pd.ArrowDtype)
    chosen = rows.sample(PRESCRIPTIONS_PER_PATIENT * patients - len(rows), random_state=0)
    repeats = chosen.assign(drug_exposure_id=chosen["drug_exposure_id"] + rows["drug_exposure_id"].max())
    pd.concat([rows, repeats]).to_parquet(file, index=False)


def _add_names(file: Path, names: pd.DataFrame) -> None:
    """A real vocabulary has tens of thousands of names to look for, and so has the peer."""
    concepts = pq.read_table(file).to_pandas()
    new = names[~names["name"].str.lower().isin(concepts["concept_name"].str.lower())]
    added = concepts.iloc[[0] * len(new)].assign(
        concept_id=range(_FIRST_ADDED_CONCEPT, _FIRST_ADDED_CONCEPT + len(new)),
        concept_name=new["name"].to_numpy(),
        concept_code=[f"N{number}" for number in range(len(new))],
        domain_id="Condition",
        vocabulary_id="Simulated",
        concept_class_id="Clinical Finding",
    )
    pd.concat([concepts, added]).to_parquet(file, index=False)


def timed(folder: Path, part: str, commands: str = "run") -> Timed:
    if part == "first":
        (folder / "scale.duckdb").unlink(missing_ok=True)
    cost = measure(sys.executable, "-m", "benchmarks.scale", "--work", folder, part, commands)
    return Timed(cost, json.loads(cost.output))


def work(folder: Path, part: str, commands: str) -> None:
    """Run in a process of its own, and print each step's figures."""
    import sequela as sq
    from omop_adapter.runs import RunLog

    figures: dict[str, dict[str, float]] = {}
    plain_step, memory, peaks_between = RunLog.step, MemoryWatch(), []

    @contextmanager
    def watched_step(log: RunLog, name: str) -> Iterator[Callable[[str], None]]:
        peaks_between.append(memory.take_peak_megabytes())
        with plain_step(log, name) as outcome:
            yield outcome
        figures[name] = {"seconds": log.steps[-1]["seconds"], "megabytes": memory.take_peak_megabytes()}

    RunLog.step, started = watched_step, time.perf_counter()
    site = sq.connect(folder / "scale.duckdb")
    if commands == "run":
        knowledge = {"leaflets": folder / "leaflets.csv", "controls": folder / "controls.csv"}
        site.run(folder / part, out=folder / "out", **knowledge)
    else:
        site.load(folder / part)
        site.notes()
    figures["the report, and between steps"] = {
        "seconds": time.perf_counter() - started - sum(step["seconds"] for step in figures.values()),
        "megabytes": max(*peaks_between, memory.take_peak_megabytes()),
    }
    print(json.dumps(figures))


def compare(title: str, tenth: Timed, whole: Timed) -> None:
    def row(name: str, small: dict[str, float], large: dict[str, float]) -> list[object]:
        growth = large["seconds"] / small["seconds"]
        return [
            name,
            *(f"{each['seconds']:,.1f} s, {each['megabytes']:,.0f} MB" for each in (small, large)),
            f"{growth:.1f}",
        ]

    def total(run: Timed) -> dict[str, float]:
        peak = max(step["megabytes"] for step in run.steps.values())
        return {"seconds": run.whole.seconds, "megabytes": peak}

    rows = [row(name, tenth.steps[name], figures) for name, figures in whole.steps.items()]
    rows.append(row("whole command", total(tenth), total(whole)))
    show(title, ["Step", "A tenth", "All", "Growth (at most 12)"], rows)


def describe(folder: Path) -> str:
    counts = {
        name: pq.read_metadata(folder / "first" / f"{name}.parquet").num_rows
        for name in ("person", "note", "drug_exposure")
    }
    return "{person:,} patients, {note:,} notes, {drug_exposure:,} prescriptions".format(**counts)


def both_sizes(home: Path, patients: int, settings: dict[str, Any], names: pd.DataFrame | None) -> Timed:
    runs = []
    for folder, size in ((home / "tenth", patients // 10), (home / "all", patients)):
        simulate(folder, size, settings, names)
        runs.append(timed(folder, "first"))
    compare(describe(home / "all"), *runs)
    return runs[-1]


def papers_hospital(home: Path, share: float) -> None:
    from benchmarks.notes import DATA, medcat_seconds, vocabulary

    first = both_sizes(home, round(50_000 * share), PAPER, vocabulary(DATA))
    again = timed(home / "all", "later", "load and notes")

    files = home / "all" / "first"
    names = pd.read_parquet(files / "concept.parquet").query("domain_id in ('Condition', 'Drug')")
    notes = ds.dataset(files / "note.parquet")
    sample = notes.head(PEER_SAMPLE, columns=["note_text"])["note_text"].to_pylist()
    peer = (
        medcat_seconds(home, names[["concept_id", "concept_name"]], sample)[0]
        * notes.count_rows()
        / len(sample)
    )
    costs = [run.seconds("load", "integrity", "notes") for run in (again, first)]
    length = sum(map(len, sample)) / len(sample)
    show(
        f"Notes of {length:,.0f} characters, {PAPER['drugs']} drugs and {PAPER['symptoms']} reactions",
        ["Measure", "Seconds", "Against", "Ratio", "Target"],
        [
            (
                "run, and MedCAT on the notes alone",
                first.whole.seconds,
                peer,
                peer / first.whole.seconds,
                "at least 20",
            ),
            ("loading and notes after 1% more, and at first", *costs, costs[0] / costs[1], "at most 0.1"),
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=["paper", "many"], default=["paper", "many"])
    parser.add_argument("--share", type=float, default=1.0, help="multiplies the numbers of patients")
    parser.add_argument("--keep", type=Path, help="a folder in which the hospitals are kept for next time")
    parser.add_argument("--work", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.work:
        return work(Path(options.work[0]), *options.work[1:])
    with TemporaryDirectory() as scratch:
        home = (options.keep or Path(scratch)) / str(options.share)
        if "paper" in options.only:
            papers_hospital(home / "paper", options.share)
        if "many" in options.only:
            both_sizes(home / "many", round(500_000 * options.share), {}, None)
    return None


if __name__ == "__main__":
    main()
