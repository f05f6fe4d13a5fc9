"""Times every feature through each interface that offers it, on a small hospital and a large one.

python -m benchmarks.interfaces [--patients 2000 20000] [--engine postgres] [--interfaces CLI Python]

A command's time includes its start-up. Python's are calls in one process, as in a notebook.
"""

from __future__ import annotations

import argparse
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import sequela, show
from benchmarks.interfaces.commands import features
from benchmarks.interfaces.inputs import simulated_inputs
from benchmarks.interfaces.queries import seconds_of, time_http, time_sql
from tests import postgres

# The last two need a hospital that one of the first two has scored.
INTERFACES = ("CLI", "Python", "SQL", "HTTP")


@contextmanager
def empty_databases(engine: str, folder: Path) -> Iterator[Callable[[], str]]:
    if engine == "postgres":
        with postgres.running_server(durable=True) as server:
            yield server.new_database
    else:
        numbers = count()
        yield lambda: str(folder / f"{next(numbers)}.duckdb")


def time_hospital(patients: int, engine: str, interfaces: list[str]) -> Iterator[tuple[str, str, float]]:
    """Each feature, interface and time in seconds."""
    with (
        TemporaryDirectory() as folder,
        simulated_inputs(Path(folder), patients) as given,
        empty_databases(engine, Path(folder)) as new_database,
    ):
        for interface in (each for each in ("CLI", "Python") if each in interfaces):
            db = new_database()
            for name, command, call in features(given, Path(folder, interface), new_database, db):
                if interface == "CLI" and command:
                    yield name, interface, sequela(*map(str, command)).seconds
                elif interface == "Python" and call:
                    yield name, interface, seconds_of(call)
        for interface, timer in (("SQL", time_sql), ("HTTP", time_http)):
            if interface in interfaces:
                yield from ((name, interface, seconds) for name, seconds in timer(db))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--patients", type=int, nargs="+", default=[2_000, 20_000])
    parser.add_argument("--engine", choices=["duckdb", "postgres"], default="duckdb")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    options = parser.parse_args()
    if not {"CLI", "Python"} & set(options.interfaces):
        parser.error("SQL and HTTP need CLI or Python too, to score the hospital")
    logging.disable(logging.WARNING)

    seconds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    # The largest goes first, as Python's imports matter least there.
    for patients in sorted(options.patients, reverse=True):
        for name, interface, taken in time_hospital(patients, options.engine, options.interfaces):
            print(f"{patients:,} patients, {interface}, {name}: {taken:.3f} s", file=sys.stderr)
            seconds[name][interface].insert(0, taken)
    rows = [
        [
            name,
            *(
                " / ".join(f"{each:.2g}" if each < 10 else f"{each:.0f}" for each in found[interface])
                for interface in INTERFACES
            ),
        ]
        for name, found in seconds.items()
    ]
    sizes = " / ".join(f"{each:,}" for each in sorted(options.patients))
    show(f"Seconds for {sizes} patients on {options.engine}", ["Feature", *INTERFACES], rows)


if __name__ == "__main__":
    main()
