"""How long a notification takes to become a scored case, and a card or a page to arrive, over HTTP.

The hospital's whole history comes from FHIR. It is scored on DuckDB, and copied from there to PostgreSQL.
"""

from __future__ import annotations

import argparse
import random
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import httpx
import numpy as np

import sequela as sq
from benchmarks.harness import sequela, show
from benchmarks.server.hospitals import wait_until_applied
from omop_adapter.database import Database, Name
from omop_adapter.installation import install, reading
from omop_adapter.installation.indexes import create_indexes
from omop_adapter.schema.all_results import RESULT_TABLES
from omop_adapter.schema.cdm import CDM_TABLES
from tests import postgres
from tests.fhir_adapter.support import attachment, bundle, document, id_of, prescription
from tests.fhir_hospital import export_fhir
from tests.sequela.server.live_support import simulated_code, story
from tests.server_process import ServerProcess
from tests.support import day, query

CASE_SECONDS, CARD_SECONDS, PAGE_SECONDS = 2.0, 0.2, 0.5
POLL_SECONDS = 0.05
# A day on which no simulated patient has a record.
AFTER_HISTORY = 3650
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
# Nothing that is timed reads the store's cells, and copying them would take most of the time.
NOT_COPIED = {"installation", "visit_feature", "person_feature"}

Timings = dict[tuple[str, float], list[float]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--patients", type=int, default=50_000, help="for latency")
    parser.add_argument("--samples", type=int, default=20, help="of each latency")
    parser.add_argument("--hospital", type=Path, help="a DuckDB file to start from; it is made if missing")
    parser.add_argument("--postgres-url", help="a database that holds that hospital; it gets a copy if empty")


def run(options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory(prefix="sequela-benchmark-") as name:
        folder = Path(name)
        hospital = options.hospital or folder / "hospital.duckdb"
        if not hospital.exists():
            _build(hospital, folder, options.patients)
        drawn = _draw_subjects(hospital, options.samples + 1)
        for engine in options.engines:
            with (
                _copy(hospital, folder, engine, options.postgres_url) as target,
                ServerProcess(target) as server,
            ):
                timings = _measure(server, drawn)
            for (what, limit), (first, *seconds) in timings.items():
                median, p95 = (float(each) for each in np.quantile(seconds, [0.5, 0.95]))
                rows.append([engine, what, *(round(1000 * each) for each in (first, median, p95, limit))])
    show("Milliseconds", ["Engine", "Measure", "First", "Later: median", "p95", "Target"], rows)


def _build(hospital: Path, folder: Path, patients: int) -> None:
    files = sq.simulate(folder / "simulated", patients, 0)
    knowledge = ("--leaflets", files.leaflets, "--controls", files.controls)
    sequela(
        "run", *export_fhir(files, folder / "fhir"), *knowledge, "--db", hospital, "--out", folder / "out"
    )


@contextmanager
def _copy(hospital: Path, folder: Path, engine: str, url: str | None) -> Iterator[str]:
    if engine == "duckdb":
        yield str(shutil.copy(hospital, folder / "copy.duckdb"))
    elif url:
        yield _fill(hospital, url)
    else:
        with postgres.running_server(durable=True) as server:
            yield _fill(hospital, server.new_database())


def _fill(hospital: Path, url: str) -> str:
    source, target = Database(hospital), Database(url)
    stored = [
        f"results.{model.stored_name()}" for name, model in RESULT_TABLES.items() if name not in NOT_COPIED
    ]
    with reading(source), target.transaction():
        install(target, create_cdm=True)
        if target.count("cdm.person"):
            return url
        for table in [*(f"cdm.{name}" for name in CDM_TABLES), *stored]:
            for batch in source.stream(query("SELECT * FROM :table"), table=Name(table)):
                target.append(table, batch)
            target.analyze(table)
        create_indexes(target)
        target.commit()
        # As a database that has been in use for a while would be.
        target.driver.rollback()
        target.driver.autocommit = True
        target.driver.execute("VACUUM")
    return url


def _draw_subjects(hospital: Path, count: int) -> list[dict[str, Any]]:
    db, draw = Database(hospital), random.Random(0)
    with db.transaction(read_only=True):
        cases = db.fetch(query("SELECT * FROM results.adr_case ORDER BY episode_id LIMIT :most"), most=count)
        choices = {
            "disease": db.read("results.adr_indication")["disease_concept_id"].to_pylist(),
            "stratum": db.read("results.stratum")["stratum_id"].to_pylist(),
            "page": range(1, 11),
            "measure": ["probable", "reaction", "labs", "notes"],
        }
    return [
        case | {name: draw.choice(among) for name, among in choices.items()} for case in cases.to_pylist()
    ]


def _measure(server: ServerProcess, drawn: list[dict[str, Any]]) -> Timings:
    with server.client() as client:
        client.timeout, client.follow_redirects = httpx.Timeout(120), True
        cases = _get(client, "/api/cases", limit=1)["rows"]
        patients = [str(number) for number in range(1, len(drawn) + 1)]
        timings = {
            ("Notification to scored case", CASE_SECONDS): _time_cases(server, client, cases[0], patients)
        }
        for hook in ("patient-view", "order-sign"):
            calls = [
                partial(client.post, f"/cds-services/{hook}", json=_call(hook, each, cases[0]))
                for each in patients
            ]
            timings[f"Card: {hook}", CARD_SECONDS] = _time(calls)
        for name, page in PAGES.items():
            timings[f"Page: {name}", PAGE_SECONDS] = _time(
                [partial(client.get, page.format(**each)) for each in drawn]
            )
    return timings


def _time_cases(
    server: ServerProcess, client: httpx.Client, case: dict[str, Any], patients: list[str]
) -> list[float]:
    """Patients with a history start a drug. Then each has its reaction: coded, or in a note, by turns."""
    delay = (np.datetime64(case["event_date"]) - np.datetime64(case["exposure_start_date"])).astype(int)
    stories = {each: _sequel(each, case | {"delay": int(delay)}) for each in patients}
    client.post("/fhir", json=bundle(*(course for course, _ in stories.values()))).raise_for_status()
    wait_until_applied(server)

    def notify(patient: str) -> httpx.Response:
        _, reaction = stories[patient]
        sent = client.put(f"/fhir/{reaction['resourceType']}/{reaction['id']}", json=reaction)
        asked = {"person": id_of(f"Patient/{patient}"), "drug": case["drug_concept_id"], "order": "newest"}
        deadline = time.monotonic() + 120
        while not any(
            row["event_date"] >= str(day(AFTER_HISTORY))
            for row in _get(client, "/api/cases", **asked)["rows"]
        ):
            if time.monotonic() > deadline:
                raise TimeoutError(f"No case was scored.\n{server.log}")
            time.sleep(POLL_SECONDS)
        return sent

    seconds = _time([partial(notify, each) for each in patients])
    for resource in chain(*stories.values()):
        client.delete(f"/fhir/{resource['resourceType']}/{resource['id']}").raise_for_status()
    wait_until_applied(server)
    return seconds


def _sequel(patient: str, case: dict[str, Any]) -> list[dict[str, Any]]:
    _, course, reaction = story(patient, case, first_day=AFTER_HISTORY)
    if int(patient) % 2:
        text = attachment(f"Complains of {case['reaction_name'].lower()} since this morning.")
        written = f"{reaction['onsetDateTime']}T10:00:00Z"
        reaction = document(patient, text, subject=reaction["subject"], date=written)
    return [each | {"id": str(uuid.uuid4())} for each in (course, reaction)]


def _time(calls: list[Callable[[], httpx.Response]]) -> list[float]:
    seconds = []
    for call in calls:
        started = time.perf_counter()
        call().raise_for_status()
        seconds.append(time.perf_counter() - started)
    return seconds


def _get(client: httpx.Client, path: str, **asked: Any) -> Any:
    return client.get(path, params=asked).raise_for_status().json()


def _call(hook: str, patient: str, case: dict[str, Any]) -> dict[str, Any]:
    order = prescription(status="draft", medicationCodeableConcept=simulated_code(case["drug_concept_id"]))
    orders = {"draftOrders": bundle(order)} if hook == "order-sign" else {}
    context = {"userId": "Practitioner/1", "patientId": patient, **orders}
    return {"hook": hook, "hookInstance": str(uuid.uuid4()), "context": context}
