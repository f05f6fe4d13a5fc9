"""A simulated hospital split into five unequal sites, against the same hospital analysed whole.

    python -m benchmarks.sites --patients 20000 --seeds 101 102 103

Each site runs one study file and exports with counts under 5 hidden. The targets are set for that size,
and for the mean over seeds: the gap of one hospital strays by about 0.01.
"""

from __future__ import annotations

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

import sequela as sq
from benchmarks.harness import show
from sequela.simulator import WORLDS, Hospital, simulate
from sequela.simulator.scoring import average_precision, label_pairs, mark_signals
from sequela.simulator.truth import PAIR

SHARES = (0.35, 0.25, 0.2, 0.125, 0.075)
STUDY = """
name = "network"

[reactions]
leaflets = "leaflets.csv"
controls = "controls.csv"
baselines = false
"""
# Label, measure, and the limit that it must reach or stay within.
ROWS = (
    ("AP, the hospital whole", "whole_ap", None),
    ("AP, the best single site", "site_ap", None),
    ("AP, synthesis", "ap", None),
    ("  short of the whole by", "gap", ("<=", 0.02)),
    ("True signals, the hospital whole", "whole_found", None),
    ("True signals, any single site", "site_found", None),
    ("True signals, synthesis", "found", None),
    ("  that no site finds alone", "new", (">=", 1)),
    ("False discovery rate, any single site", "site_false_discovery_rate", None),
    ("False discovery rate, synthesis", "false_discovery_rate", ("<=", 0.05)),
    ("Pairs flagged, no drug harmful", "false_flag_rate", ("<=", 0.005)),
)


def split(hospital: Hospital, shares: tuple[float, ...]) -> list[Path]:
    """A folder of CDM files for each share of the patients."""
    edges = np.cumsum([0, *shares]) * hospital.settings.patients
    folders = []
    for number, (after, last) in enumerate(pairwise(edges.round().astype(int).tolist()), 1):
        folders.append(folder := hospital.folder / f"site-{number}")
        folder.mkdir(exist_ok=True)
        is_own = (pc.field("person_id") > after) & (pc.field("person_id") <= last)
        for file in hospital.cdm.iterdir():
            rows = pq.read_table(file)
            pq.write_table(
                rows.filter(is_own) if "person_id" in rows.schema.names else rows, folder / file.name
            )
    return folders


def run_site(cdm: Path) -> pd.DataFrame:
    """Run the study, unless an earlier try left its database, and export."""
    database = cdm.with_suffix(".duckdb")
    if not database.exists():
        unfinished = cdm.with_name(f"{cdm.name}-unfinished.duckdb")
        unfinished.unlink(missing_ok=True)
        sq.connect(unfinished).load(cdm)
        sq.connect(unfinished).analyze(cdm.parent / "study.toml", out=cdm.parent / "reports" / cdm.name)
        unfinished.rename(database)
    site = sq.connect(database)
    site.export(cdm.parent / "exports" / cdm.name, name="network", site=cdm.name)
    return site.table("adr_signal", "network")


def compare(
    folder: Path, patients: int, seed: int, world: str, pool: ProcessPoolExecutor
) -> dict[str, float]:
    hospital = simulate(folder, patients, seed, world)
    (folder / "study.toml").write_text(STUDY)
    sites = split(hospital, SHARES)
    is_harmful = world != "null"
    scored = list(pool.map(run_site, [hospital.cdm, *sites] if is_harmful else sites))
    pooled = sq.synthesize(
        *(folder / "exports" / site.name for site in sites), out=folder / "synthesis"
    ).signals
    pooled = pooled.astype(dict.fromkeys(PAIR, "int64"))
    marks = mark_signals(hospital, pooled)
    if not is_harmful:
        return {"false_flag_rate": marks.false_flag_rate}

    whole, *alone = scored
    anywhere = pd.concat(alone).groupby(PAIR, as_index=False)["is_signal"].any()
    both = pooled[[*PAIR, "is_signal"]].merge(anywhere.rename(columns={"is_signal": "alone"}), how="left")
    new = label_pairs(hospital, both[both["is_signal"] & both["alone"].ne(True)])
    site_marks = mark_signals(hospital, anywhere)
    ap, whole_ap = average_precision(hospital, pooled), average_precision(hospital, whole)
    return {
        "whole_ap": whole_ap,
        "site_ap": max(average_precision(hospital, each) for each in alone),
        "ap": ap,
        "gap": whole_ap - ap,
        "whole_found": mark_signals(hospital, whole).found,
        "site_found": site_marks.found,
        "found": marks.found,
        "new": int((new["causal"] & new["is_signal"].eq(True)).sum()),
        "site_false_discovery_rate": site_marks.false_discovery_rate,
        "false_discovery_rate": marks.false_discovery_rate,
    }


def table_rows(means: pd.DataFrame) -> list[list[str]]:
    rows = []
    for label, measure, target in ROWS:
        if measure not in means:
            continue
        cells = ["" if pd.isna(value) else f"{value:.4g}" for value in means[measure]]
        if target is None:
            rows.append([label, *cells, "", "", ""])
            continue
        sign, limit = target
        worst = means[measure].max() if sign == "<=" else means[measure].min()
        is_met = worst <= limit if sign == "<=" else worst >= limit
        rows.append([label, *cells, f"{sign} {limit}", f"{worst / limit:.2f}", "met" if is_met else "MISSED"])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--patients", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=["mixed", "null"])
    parser.add_argument("--jobs", type=int, default=2, help="sites to score at once")
    parser.add_argument("--keep", type=Path, help="keep the sites here, and do not fit them again")
    options = parser.parse_args()

    results = []
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        for seed in options.seeds:
            for world in options.worlds:
                folder = (options.keep or Path(scratch)) / f"{world}-{options.patients}-{seed}"
                measures = compare(folder, options.patients, seed, world, pool)
                print(
                    f"{world} {seed}:", ", ".join(f"{name} {value:.4g}" for name, value in measures.items())
                )
                results.append({"world": world} | measures)
    means = pd.DataFrame(results).groupby("world", sort=False).mean()
    title = (
        f"{options.patients:,} patients in five sites; mean over seeds {', '.join(map(str, options.seeds))}"
    )
    show(title, ["Measure", *means.index, "Target", "Ratio", ""], table_rows(means))


if __name__ == "__main__":
    main()
