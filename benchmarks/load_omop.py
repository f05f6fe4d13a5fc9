"""Time `sequela load` on an OMOP CSV file, on both engines, beside DuckDB's and pandas' own readers."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.harness import Cost, measure, sequela, show
from tests import postgres

MEASUREMENTS = """
COPY (
    SELECT
        CAST(hash(n) >> 1 AS BIGINT) AS measurement_id, n // 200 AS person_id,
        3000000 + n % 300 AS measurement_concept_id,
        DATE '2015-01-01' + CAST(n % 3000 AS INTEGER) AS measurement_date,
        TIMESTAMP '2015-01-01' + to_minutes(n % 3000 * 1440 + n % 1439) AS measurement_datetime,
        32856 AS measurement_type_concept_id, round(hash(n + 1) % 100000 / 70, 2) AS value_as_number,
        8840 AS unit_concept_id, 3.5 AS range_low, 5.1 AS range_high, n // 20 AS visit_occurrence_id,
        'Test ' || n % 300 || ', serum' AS measurement_source_value, 'mg/dL' AS unit_source_value
    FROM range($rows) AS numbers(n)
) TO $path (HEADER)
"""
DUCKDB_IMPORT = """
import duckdb, sys
duckdb.connect(sys.argv[1]).execute("CREATE TABLE measurement AS FROM read_csv(?)", [sys.argv[2]])
"""
PANDAS_READ = "import pandas, sys; pandas.read_csv(sys.argv[1], parse_dates=[3, 4])"


def write_files(folder: Path, rows: int) -> tuple[Path, Path]:
    """A clean file, and one with a line that is cut short after every 100,000."""
    clean, untidy = folder / "measurement.csv", folder / "measurement_untidy.csv"
    duckdb.execute(MEASUREMENTS, {"rows": rows, "path": str(clean)})
    with clean.open() as lines, untidy.open("w") as copy:
        for number, line in enumerate(lines, 1):
            copy.write(line if number % 100_000 else line[:30] + "\n")
    return clean, untidy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as scratch, postgres.running_server() as server:
        folder = Path(scratch)
        clean, untidy = write_files(folder, rows)
        ours = folder / "ours.duckdb"
        costs: dict[str, Cost] = {
            "sequela load, DuckDB": sequela("load", clean, "--db", ours),
            "the same file again": sequela("load", clean, "--db", ours),
            "with broken lines": sequela("load", untidy, "--db", folder / "untidy.duckdb"),
            "sequela load, PostgreSQL": sequela("load", clean, "--db", server.new_database()),
            "DuckDB read_csv, unchecked": measure(
                sys.executable, "-c", DUCKDB_IMPORT, folder / "peer.duckdb", clean
            ),
            "pandas read_csv, not stored": measure(sys.executable, "-c", PANDAS_READ, clean),
        }
    base = costs["sequela load, DuckDB"].seconds
    show(
        f"{rows:,} MEASUREMENT rows",
        ["Command", "Seconds", "Client CPU seconds", "Peak MB", "Time against the first"],
        [(name, c.seconds, c.cpu_seconds, c.peak_megabytes, c.seconds / base) for name, c in costs.items()],
    )


if __name__ == "__main__":
    main()
