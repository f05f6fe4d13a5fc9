"""Accuracy on simulated hospitals, against the standard methods and the ideal.

    python -m benchmarks.validation --patients 20000 --seeds 101 102 103 104 105

The targets are set for that size. Each hospital is scored twice: with its leaflets and negative controls, and
from its records alone.
"""

from __future__ import annotations

import argparse
import operator
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import sequela as sq
from benchmarks.harness import show
from sequela.simulator import WORLDS, Hospital, simulate
from sequela.simulator.scoring import average_precision, mark_cases, mark_interactions, mark_signals

ALONE = "records_alone"
COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}

# Label, measure or (numerator, denominator), and target. Ratios are of means over the seeds.
ROWS = (
    ("1 - AP, leaflets alone", "leaflet_error", None),
    ("1 - AP, ROR", "ror_error", None),
    ("1 - AP, self-controlled cohort", "scc_error", None),
    ("1 - AP, SCCS", "sccs_error", None),
    ("1 - AP, Sequela", "error", None),
    ("  over SCCS", ("error", "sccs_error"), ("<=", 0.25)),
    ("1 - AP, SCCS with our windows", "sccs_matched_error", None),
    ("1 - AP, Sequela from records alone", "alone_error", None),
    ("  over SCCS", ("alone_error", "sccs_error"), None),
    ("  over SCCS with our windows", ("alone_error", "sccs_matched_error"), ("<", 1)),
    ("False discovery rate", "false_discovery_rate", ("<=", 0.05)),
    ("  from records alone", "alone_false_discovery_rate", ("<=", 0.05)),
    ("True pairs found", "recall", (">=", 0.7)),
    ("  from records alone", "alone_recall", None),
    ("Pairs flagged, no drug harmful", "false_flag_rate", ("<=", 0.005)),
    ("  from records alone", "alone_false_flag_rate", ("<=", 0.005)),
    ("Case Brier score, ideal", "ideal_brier", None),
    ("Case Brier score, true laws on recorded facts", "floor_brier", None),
    ("  over the ideal", ("floor_brier", "ideal_brier"), None),
    ("Case Brier score, Sequela", "brier", None),
    ("  over the ideal", ("brier", "ideal_brier"), ("<=", 1.2)),
    ("  over the true laws on recorded facts", ("brier", "floor_brier"), None),
    ("Case calibration error", "calibration_error", ("<=", 0.03)),
    ("  of cases given 0.1 or more", "notable_calibration_error", None),
    ("Episodes on no true symptom", "episodes_spurious", None),
    ("Interactions found", ("interactions_found", "interactions_planted"), None),
    ("False interactions per hospital", "interactions_false", None),
)


def validate(hospital: Hospital) -> dict[str, float]:
    """Every measure that applies to one hospital."""
    connection = sq.connect(hospital.folder / "sequela.duckdb")
    connection.load(hospital.cdm)
    connection.notes()
    connection.adr(leaflets=hospital.leaflets, controls=hospital.controls, baselines=False)
    harmful = hospital.settings.world != "null"
    connection.adr(name=ALONE, baselines=harmful, matched_baseline=harmful)

    measures = {}
    for prefix, name in (("", "main"), ("alone_", ALONE)):
        signals = connection.table("adr_signal", name)
        marks = mark_signals(hospital, signals)
        if harmful:
            measures[f"{prefix}error"] = 1 - average_precision(hospital, signals)
            measures[f"{prefix}false_discovery_rate"] = marks.false_discovery_rate
            measures[f"{prefix}recall"] = marks.recall
        else:
            measures[f"{prefix}false_flag_rate"] = marks.false_flag_rate

    planted, found, false = mark_interactions(
        hospital, connection.table("adr_interaction").query("is_signal")
    )
    measures["interactions_false"] = false
    if harmful:
        measures |= {"interactions_planted": planted, "interactions_found": found}
        measures |= vars(mark_cases(hospital, connection.table("adr_episode"), connection.table("adr_case")))
        measures |= baseline_errors(hospital, connection.table("adr_baseline", ALONE))
    return measures


def simulate_and_validate(patients: int, seed: int, world: str) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        return {"world": world, "seed": seed, **validate(simulate(folder, patients, seed, world))}


def baseline_errors(hospital: Hospital, baselines: pd.DataFrame) -> dict[str, float]:
    """Each method is ranked by whichever of its columns serves it best."""
    errors = {
        "leaflet_error": 1 - average_precision(hospital, pd.read_csv(hospital.leaflets).assign(probability=1))
    }
    for method, estimates in baselines.groupby("method"):
        columns = ("estimate", "estimate_lower", "z_score")
        errors[f"{method}_error"] = 1 - max(average_precision(hospital, estimates, name) for name in columns)
    return errors


def table_rows(means: pd.DataFrame) -> Iterator[list[str]]:
    missing = pd.Series(float("nan"), means.index)
    for label, measure, target in ROWS:
        if isinstance(measure, tuple):
            values = means.get(measure[0], missing) / means.get(measure[1], missing)
        else:
            values = means.get(measure, missing)
        if values.isna().all():
            continue
        cells = ["" if pd.isna(value) else f"{value:.4f}" for value in values]
        if target is None:
            yield [label, *cells, "", ""]
        else:
            met = COMPARISONS[target[0]](values.dropna(), target[1]).all()
            yield [label, *cells, f"{target[0]} {target[1]}", "met" if met else "MISSED"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--patients", type=int, default=2000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--jobs", type=int, default=2, help="hospitals to score at once")
    parser.add_argument("--csv", type=Path, help="also save each hospital's measures here")
    options = parser.parse_args()

    results = []
    hospitals = [(options.patients, seed, world) for seed in options.seeds for world in options.worlds]
    with ProcessPoolExecutor(options.jobs, max_tasks_per_child=1) as pool:
        for result in pool.map(simulate_and_validate, *zip(*hospitals, strict=True)):
            print(f"Seed {result['seed']}, world {result['world']}", file=sys.stderr)
            results.append(result)
            if options.csv:
                pd.DataFrame(results).to_csv(options.csv, index=False)

    means = pd.DataFrame(results).groupby("world", sort=False).mean()
    title = f"{options.patients:,} patients; mean over seeds {', '.join(map(str, options.seeds))}"
    show(title, ["Measure", *means.index, "Target", ""], table_rows(means))


if __name__ == "__main__":
    main()
