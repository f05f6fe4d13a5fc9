"""Runs cases with one library, and prints a line of JSON for each: `worker LIBRARY SCALE NAME...`."""

from __future__ import annotations

import json
import sys
import time
import warnings
from contextlib import redirect_stdout
from importlib import import_module

from benchmarks.analytics.cases import Case, Library, all_cases

_WARM_UP_ROWS = 300


def load(name: str) -> Library:
    if name == "sequela":
        return Library(True, *(import_module(f"analytics.{part}") for part in ("pp", "tl", "pl")))
    ehrapy = import_module("ehrapy")
    return Library(False, ehrapy.pp, ehrapy.tl, ehrapy.pl)


def scaled_rows(case: Case, scale: float) -> int:
    return max(round(case.rows * scale), _WARM_UP_ROWS)


def time_case(case: Case, library: Library, scale: float) -> dict[str, float]:
    if not case.fresh:
        case.run(library, case.make(library, _WARM_UP_ROWS))
    data = case.make(library, scaled_rows(case, scale))
    started = time.perf_counter()
    result = case.run(library, data)
    figures = {"seconds": time.perf_counter() - started}
    if case.quality:
        figures["quality"] = float(case.quality(data, result))
    return figures


def main(library_name: str, scale: str, *names: str) -> None:
    warnings.simplefilter("ignore")
    started = time.perf_counter()
    cases, library = all_cases(), load(library_name)
    import_seconds = time.perf_counter() - started
    for name in names:
        try:
            with redirect_stdout(sys.stderr):
                figures = time_case(cases[name], library, float(scale))
            figures["seconds"] += import_seconds * cases[name].fresh
            print(json.dumps({"name": name, **figures}), flush=True)
        except Exception as error:
            print(json.dumps({"name": name, "error": f"{type(error).__name__}: {error}"}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
