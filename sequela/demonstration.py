"""The main job on a small simulated hospital, marked against what was planted in it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from omop_adapter.files.sources import StrPath
from sequela.api import Connection, connect
from sequela.simulator import simulate
from sequela.simulator.scoring import SignalMarks, mark_signals
from sequela.summary import Summary

# Few drugs with strong effects, so that a hospital small enough to run in seconds can show them.
HOSPITAL = {"world": "mixed", "drugs": 15, "symptoms": 12, "causal_share": 0.1, "strength": 4.0}


@dataclass(frozen=True)
class Demo:
    connection: Connection
    summary: Summary
    marks: SignalMarks


def demo(out: StrPath = "sequela-demo", patients: int = 3000, seed: int = 0) -> Demo:
    """Simulate a hospital in `out`, run the main job on it there, and count the planted reactions found."""
    folder = Path(out).expanduser()
    hospital = simulate(folder / "hospital", patients, seed, **HOSPITAL)  # type: ignore[arg-type]
    database = folder / "demo.duckdb"
    database.unlink(missing_ok=True)
    connection = connect(database)
    summary = connection.run(hospital.cdm, leaflets=hospital.leaflets, controls=hospital.controls, out=folder)
    return Demo(connection, summary, mark_signals(hospital, connection.table("adr_signal")))
