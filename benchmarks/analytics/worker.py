"""Runs cases with one library, and prints a line of JSON for each: `worker LIBRARY SCALE NAME...`."""

from __future__ import annotations

import gc
import json
import resource
import sys
import time
import warnings
from contextlib import redirect_stdout
from importlib import import_module

import numpy as np

from benchmarks.analytics.cases import Case, Library, all_cases

_WARM_UP_ROWS = 300
# A run this short is mostly noise, so the best of several counts.
_BRIEF_SECONDS, _BRIEF_RUNS = 0.05, 3


def load(name: str) -> Library:
    if name == "sequela":
        return Library(True, *(import_module(f"analytics.{part}") for part in ("pp", "tl", "pl")))
    ehrapy = import_module("ehrapy")
    return Library(False, ehrapy.pp, ehrapy.tl, ehrapy.pl)


def scaled_rows(case: Case, scale: float) -> int:
    return max(round(case.rows * scale), _WARM_UP_ROWS)


def time_case(case: Case, library: Library, scale: float) -> dict[str, float]:
    if case.warms_up and not case.fresh:
        case.run(library, (case.make_to_warm_up or case.make)(library, _WARM_UP_ROWS))
    runs = []
    while not runs or (runs[0][1] < _BRIEF_SECONDS and len(runs) < _BRIEF_RUNS):
        data = case.make(library, scaled_rows(case, scale))
        # A full collection takes longer than many cases, and would fall on any one of them.
        gc.freeze()
        started = _clocks()
        result = case.run(library, data)
        runs.append(_clocks() - started)
        gc.unfreeze()
    figures = dict(zip(("seconds", "cpu_seconds"), np.min(runs, axis=0), strict=True))
    figures["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if case.quality:
        figures["quality"] = float(case.quality(data, result))
    return figures


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def main(library_name: str, scale: str, *names: str) -> None:
    warnings.simplefilter("ignore")
    started = _clocks()
    cases, library = all_cases(), load(library_name)
    importing = _clocks() - started
    for name in names:
        try:
            with redirect_stdout(sys.stderr):
                figures = time_case(cases[name], library, float(scale))
            for key, spent in zip(("seconds", "cpu_seconds"), importing, strict=True):
                figures[key] += spent * cases[name].fresh
            print(json.dumps({"name": name, **figures}), flush=True)
        except Exception as error:
            print(json.dumps({"name": name, "error": f"{type(error).__name__}: {error}"}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
