"""Times each listed function on the same input, in one process of Sequela's and one of ehrapy's."""

from __future__ import annotations

import argparse
import json
import os
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from benchmarks.analytics.cases import Case, all_cases
from benchmarks.analytics.worker import scaled_rows
from benchmarks.harness import ehrapy_python, measure, show

Figures = dict[str, Any]

_QUALITY_MARGIN = 0.02
# The measures of quality that are held to that margin, and whether more of each is better.
_DIRECTIONS = {"error": -1, "recall": 1, "modularity": 1, "trustworthiness": 1, "proxies found": 1}


def run_cases(python: str | Path, library: str, cases: list[Case], scale: float) -> dict[str, Figures]:
    batches = [[case] for case in cases if case.fresh] + [[case for case in cases if not case.fresh]]
    results = {}
    for batch in filter(None, batches):
        names = [case.name for case in batch]
        cost = measure(python, "-m", "benchmarks.analytics.worker", library, str(scale), *names)
        for line in cost.output.splitlines():
            if line.startswith('{"name"'):
                figures = json.loads(line)
                results[figures["name"]] = figures
    return results


def misses(case: Case, ours: Figures, peer: Figures) -> list[str]:
    """Which of the case's targets Sequela does not meet."""
    if "error" in ours:
        return ["failed"]
    is_missed = {"memory": ours["megabytes"] > case.most_megabytes}
    if "seconds" in peer:
        is_missed["speed"] = peer["seconds"] < case.target * ours["seconds"]
        is_missed["memory"] |= case.halves_memory and ours["megabytes"] > peer["megabytes"] / 2
    if "quality" in peer and case.quality_name in _DIRECTIONS:
        shortfall = (peer["quality"] - ours["quality"]) * _DIRECTIONS[case.quality_name]
        is_missed["quality"] = shortfall > _QUALITY_MARGIN * abs(peer["quality"])
    return [target for target, missed in is_missed.items() if missed]


def table_row(case: Case, scale: float, ours: Figures, peer: Figures) -> list[object]:
    def both(key: str, form: str) -> str:
        return " / ".join(format(each[key], form) if key in each else "-" for each in (ours, peer))

    is_compared = "seconds" in ours and "seconds" in peer
    return [
        case.name,
        f"{scaled_rows(case, scale):,}",
        both("seconds", ".3f"),
        f"{peer['seconds'] / ours['seconds']:.1f}" if is_compared else "-",
        f"{case.target:g}" if case.has_peer else "",
        both("megabytes", ",.0f") if case.fresh else "",
        f"{case.quality_name} {both('quality', '.4g')}" if case.quality else "",
        ", ".join(misses(case, ours, peer)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.analytics", description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="cases to run; * is a wildcard")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every case's rows")
    parser.add_argument("--no-peer", action="store_true", help="time Sequela alone")
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, for a machine that is busy")
    options = parser.parse_args()
    known = all_cases()
    cases = [
        case
        for case in known.values()
        if (any(fnmatch(case.name, name) for name in options.only) if options.only else case.by_default)
    ]
    if not cases:
        parser.error(f"choose from {', '.join(known)}")

    os.environ.setdefault("MPLBACKEND", "agg")
    ours, peer = run_cases(sys.executable, "sequela", cases, options.scale), {}
    if not options.no_peer:
        peer = run_cases(ehrapy_python(), "ehrapy", [case for case in cases if case.has_peer], options.scale)
    for figures in (*ours.values(), *peer.values()):
        if options.cpu and "cpu_seconds" in figures:
            figures["seconds"] = figures["cpu_seconds"]

    rows = [table_row(case, options.scale, ours[case.name], peer.get(case.name, {})) for case in cases]
    header = ["case", "rows", "seconds", "times faster", "target", "peak MB", "quality", "missed"]
    show("Sequela / ehrapy", header, rows)
    print(f"{sum(bool(row[-1]) for row in rows)} of {len(rows)} cases miss a target.")
    for library, results in ("Sequela", ours), ("ehrapy", peer):
        for name, figures in results.items():
            if "error" in figures:
                print(f"{library} failed in {name}: {figures['error'][:200]}")


main()
