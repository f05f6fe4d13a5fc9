"""Time every page of the dashboard through a real server, on each engine."""

from __future__ import annotations

import argparse
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

import sequela as sq
from benchmarks.harness import show
from omop_adapter.database import Database
from omop_adapter.installation import install
from omop_adapter.schema.cdm import CDM_TABLES
from omop_adapter.schema.results import RESULT_TABLES
from tests import postgres
from tests.server_process import ServerProcess
from tests.support import query

TARGET_MILLISECONDS = 500
# Each is filled in from a case drawn at random, so that few requests repeat.
PAGES = {
    "overview": "/",
    "signals": "/signals?every_pair=1&page={page}",
    "signals by drug": "/signals?every_pair=1&drug={drug_concept_id}",
    "signals by disease": "/signals?disease={disease}",
    "alerts": "/alerts",
    "pair": "/signals/{drug_concept_id}/{reaction_concept_id}",
    "cases": "/cases?page={page}",
    "every case": "/cases?every_pair=1&page={page}",
    "cases by disease": "/cases?disease={disease}",
    "review queue": "/review?page={page}",
    "case": "/cases/{episode_id}/{drug_concept_id}",
    "search": "/patients?number={person_id}",
    "patient": "/patients/{person_id}",
    "network": "/network?reaction={reaction_concept_id}",
    "models": "/models",
    "strata": "/strata",
    "stratum": "/strata/{stratum}?page={page}",
    "disparities": "/disparities?measure={measure}",
    "disparities by drug": "/disparities?drug={drug_concept_id}&measure={measure}",
    "quality": "/quality",
}
# No page reads the store's cells or the ledger, and copying them would take most of the time.
NOT_COPIED = {
    "installation",
    "visit_feature",
    "person_feature",
    "store_row",
    "written_row",
    "fact_relationship",
}


def subjects(source: Path, count: int) -> list[dict]:
    db, draw = Database(source), random.Random(0)
    with db.transaction(read_only=True):
        cases = db.fetch(query("SELECT * FROM results.adr_case ORDER BY episode_id LIMIT :most"), most=count)
        diseases = db.read("results.adr_indication")["disease_concept_id"].to_pylist()
        strata = db.read("results.stratum")["stratum_id"].to_pylist()
    return [
        case
        | {
            "page": draw.randint(1, 10),
            "disease": draw.choice(diseases),
            "stratum": draw.choice(strata),
            "measure": draw.choice(["probable", "reaction", "labs", "notes"]),
        }
        for case in cases.to_pylist()
    ]


@contextmanager
def on_engine(engine: str, source: Path) -> Iterator[str]:
    if engine == "duckdb":
        yield str(source)
        return
    with postgres.running_server(durable=True) as server:
        url = server.new_database()
        original, copy = Database(source), Database(url)
        with original.transaction(), copy.transaction():
            for db in (original, copy):
                install(db, create_cdm=True)
            for schema, tables in (("cdm", CDM_TABLES), ("results", RESULT_TABLES)):
                for name in tables.keys() - NOT_COPIED:
                    table = f"{schema}.{tables[name].stored_name()}"
                    copy.append(table, original.read(table))
                    copy.analyze(table)
        yield url


def milliseconds(client: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    answer = client.get(path)
    if answer.is_error:
        raise SystemExit(f"{path} answered {answer.status_code}.")
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=50_000)
    parser.add_argument("--db", type=Path, help="a DuckDB file after `run`, to copy in place of simulating")
    parser.add_argument(
        "--engines", nargs="+", choices=["duckdb", "postgres"], default=["duckdb", "postgres"]
    )
    parser.add_argument("--requests", type=int, default=20, help="for each page, after its first")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "hospital.duckdb")
        if options.db:
            shutil.copy(options.db, source)
        else:
            files = sq.simulate(folder, options.patients, 0)
            sq.connect(source).run(files.cdm, leaflets=files.leaflets, controls=files.controls, out=None)
        drawn = subjects(source, options.requests + 1)
        rows = {name: [name] for name in PAGES}
        (settings := Path(folder, "server.toml")).write_text("[live]\nrefit_hours = 0\n")
        for engine in options.engines:
            with (
                on_engine(engine, source) as target,
                ServerProcess(target, "--config", settings) as server,
                server.client() as client,
            ):
                for name, page in PAGES.items():
                    first, *later = (milliseconds(client, page.format_map(each)) for each in drawn)
                    p95 = np.percentile(later, 95)
                    rows[name] += [round(first), round(p95), f"{p95 / TARGET_MILLISECONDS:.2f}"]
    columns = [
        f"{engine} {measure}" for engine in options.engines for measure in ("first", "p95", "/ target")
    ]
    show(
        f"Milliseconds for a page; the target is a p95 of {TARGET_MILLISECONDS}",
        ["page", *columns],
        rows.values(),
    )


if __name__ == "__main__":
    main()
