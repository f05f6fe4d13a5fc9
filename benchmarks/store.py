"""`sequela store` beside ehrdata, on copies of the Synthea27Nj hospital.

    python -m benchmarks.store [--visits 100000] [--no-postgres]

ehrdata builds one statistic of the measurements; Sequela builds its whole default store, with every domain
and seven statistics of each lab. ehrdata's time and memory grow with visits x labs x bins, so beyond
--peer-visits, and always with bins, it runs on a sample and the part beyond its start-up is scaled.
"""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from analytics.reading.containers import read_anndata
from benchmarks.harness import Cost, ehrapy_python, measure, sequela, show
from omop_adapter.database import Database
from omop_adapter.files.sources import walk
from omop_adapter.installation import install
from omop_adapter.loading import is_omop, load_omop
from omop_adapter.record_counts import LoadLedger
from tests import postgres

SYNTHEA = Path(__file__).resolve().parents[2] / "shared/data/omop-synthea27nj/Synthea27NjParquet_5.4.zip"
VISITS_PER_COPY = 1_791
COPIED_TABLES = (
    "person", "death", "observation_period", "visit_occurrence", "condition_occurrence", "drug_exposure",
    "procedure_occurrence", "device_exposure", "measurement", "observation",
)  # fmt: skip
DAILY_BINS = 30

EHRDATA = """
import sys, duckdb, ehrdata
bins = int(sys.argv[2])
if bins:
    connection = duckdb.connect(sys.argv[1])
    connection.execute("SET schema = 'cdm'; SET enable_progress_bar = false")
    visits = ehrdata.io.omop.setup_obs(connection, observation_table="person_visit_occurrence")
    ehrdata.io.omop.setup_variables(
        visits, backend_handle=connection, layer="labs", data_tables=["measurement"],
        data_field_to_keep=["value_as_number"], interval_length_number=1, interval_length_unit="day",
        num_intervals=bins,
    )
"""
ROUND_TRIP = """
import sys, ehrapy, ehrdata
store = ehrdata.io.read_h5ed(sys.argv[1])
ehrapy.pp.qc_metrics(store)
ehrdata.io.write_h5ed(store, sys.argv[2])
"""


def survives_ehrapy(folder: Path) -> bool:
    """Whether our h5ad has the same values after ehrapy has opened it and written it again."""
    database, ours, theirs = (folder / name for name in ("small.duckdb", "ours.h5ad", "theirs.h5ad"))
    make_hospital(database, 1)
    sequela("store", "--db", database, "--no-analyses", "--export", ours)
    measure(ehrapy_python(), "-W", "ignore", "-c", ROUND_TRIP, ours, theirs)
    return read_anndata(ours).to_df().equals(read_anndata(theirs).to_df())


def make_hospital(target: str | Path, copies: int) -> None:
    db = Database(target)
    with db.transaction():
        install(db, create_cdm=True)
        load_omop(db, list(filter(is_omop, walk(SYNTHEA))), LoadLedger(db, 0))
        for table in COPIED_TABLES:
            if more := list(_copies(db.read(f"cdm.{table}"), table, copies - 1)):
                db.append(f"cdm.{table}", pa.concat_tables(more))
            db.analyze(f"cdm.{table}")


def _copies(rows: pa.Table, table: str, count: int) -> Iterator[pa.Table]:
    for _ in range(count):
        for name in {"person_id", "visit_occurrence_id", f"{table}_id"} & set(rows.column_names):
            rows = rows.set_column(rows.column_names.index(name), name, pc.add(rows[name], 10**6))
        yield rows


def ehrdata_cost(folder: Path, bins: int, sample_copies: int, copies: int) -> Cost:
    python = ehrapy_python()
    sample = folder / f"sample_{bins}.duckdb"
    make_hospital(sample, sample_copies)
    start, whole = (measure(python, "-W", "ignore", "-c", EHRDATA, sample, str(each)) for each in (0, bins))

    def scaled(name: str) -> float:
        return getattr(start, name) + (getattr(whole, name) - getattr(start, name)) * copies / sample_copies

    return replace(whole, **{name: scaled(name) for name in ("seconds", "cpu_seconds", "peak_megabytes")})


def compared(work: str, ours: Cost, name: str, other: Cost) -> list[object]:
    time, memory = other.seconds / ours.seconds, other.peak_megabytes / ours.peak_megabytes
    sizes = round(ours.peak_megabytes), round(other.peak_megabytes)
    return [work, ours.seconds, name, other.seconds, time, *sizes, memory]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=100_000)
    parser.add_argument("--peer-visits", type=int, default=100_000, help="ehrdata's sample without time bins")
    parser.add_argument("--no-postgres", action="store_true")
    options = parser.parse_args()
    copies = math.ceil(options.visits / VISITS_PER_COPY)
    sample = min(copies, math.ceil(options.peer_visits / VISITS_PER_COPY))
    with TemporaryDirectory() as name:
        folder = Path(name)
        make_hospital(folder / "hospital.duckdb", copies)
        store = ("store", "--db", folder / "hospital.duckdb")
        plain = sequela(*store, "--no-analyses")
        binned = sequela(
            *store, "--no-analyses", "--name", "daily", "--bin-days", "1", "--bins", str(DAILY_BINS)
        )
        peer = ehrdata_cost(folder, 1, sample, copies)
        peer_name = f"ehrdata, from {sample * VISITS_PER_COPY:,} visits"
        rows = [
            compared("store", plain, peer_name, peer),
            compared("store, quality and strata", sequela(*store), peer_name, peer),
            compared(
                f"store in {DAILY_BINS} daily bins",
                binned,
                f"ehrdata, from {VISITS_PER_COPY:,} visits",
                ehrdata_cost(folder, DAILY_BINS, 1, copies),
            ),
        ]
        same = survives_ehrapy(folder)
    if not options.no_postgres:
        with postgres.running_server() as server:
            url = server.new_database()
            make_hospital(url, copies)
            on_server = sequela("store", "--db", url, "--no-analyses")
            rows.append([*compared("store", plain, "Sequela on PostgreSQL", on_server)[:5], "", "", ""])
    header = ("Work", "Seconds", "Beside", "Its seconds", "Ratio", "MB", "Its MB", "Ratio")
    show(f"Feature store, {copies * VISITS_PER_COPY:,} visits", header, rows)
    print(f"Our h5ad, opened and written again by ehrapy: {'equal' if same else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
