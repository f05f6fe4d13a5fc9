"""The features that HTTP and SQL offer, on a hospital that has been scored."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import httpx

import sequela as sq
from omop_adapter.database import Database
from tests.docs.pages import ROOT, blocks
from tests.server_process import ServerProcess

REPEATS = 5
ANALYSTS_GUIDE = ROOT / "docs" / "guides" / "sql-analyst.md"
# The least that ranking and building the store must do, which shows what the engine itself costs.
SUM_CELLS = """SELECT max(total) FROM (
    SELECT sum(value) AS total FROM results.visit_feature GROUP BY feature_id, person_id
) AS sums"""
COPY_CELLS = "CREATE TABLE results.copied AS SELECT * FROM results.visit_feature"

Timings = Iterator[tuple[str, float]]


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def time_sql(target: str) -> Timings:
    """The analyst's guide's queries, sent to the driver as a SQL client would, and two bare ones."""
    db = Database(target)
    queries = [block.code for block in blocks(ANALYSTS_GUIDE) if block.language == "sql"]
    with db.transaction(read_only=True):

        def fetch(query: str) -> object:
            return db.driver.execute(query).fetchall()

        seconds = [seconds_of(partial(fetch, query), REPEATS) for query in queries]
        yield "the guide's slowest query", max(seconds)
        yield "the guide's queries in all", sum(seconds)
        yield "read the cases", seconds_of(partial(fetch, "SELECT * FROM results.adr_case"))
        yield "sum the cells by feature and patient", seconds_of(partial(fetch, SUM_CELLS), REPEATS)

    def copy_cells() -> None:
        with db.transaction():
            db.driver.execute(COPY_CELLS)

    yield "copy the cells to a new table", seconds_of(copy_cells)
    with db.transaction():
        db.drop("results.copied")


def time_http(target: str) -> Timings:
    """The API. `benchmarks.server` times notifications, cards and pages."""
    case = sq.connect(target).table("probable_reaction").iloc[0]
    drug, reaction, episode = (
        int(case[f"{each}_id"]) for each in ("drug_concept", "reaction_concept", "episode")
    )
    paths = {
        "a page of signals": "/api/signals",
        "one signal": f"/api/signals/{drug}/{reaction}",
        "a page of cases": "/api/cases",
        "one case": f"/api/cases/{episode}/{drug}",
        "alerts": "/api/alerts",
    }
    started = time.perf_counter()
    with ServerProcess(target) as server, server.client() as client:
        yield "start the server", time.perf_counter() - started

        def get(path: str) -> httpx.Response:
            return client.get(path).raise_for_status()

        def post(path: str, **body: object) -> httpx.Response:
            return client.post(path, json=body).raise_for_status()

        def refit() -> None:
            job = post("/api/jobs").headers["Location"]
            server.wait_until(lambda: get(job).json()["status"] == "done", seconds=3600)

        for name, path in paths.items():
            yield name, seconds_of(partial(get, path), REPEATS)
        yield "add a token", seconds_of(partial(post, "/api/tokens", name="other", rights=["read"]))
        opinion = partial(post, "/api/opinions", drug=drug, episode_id=episode, support=0.5)
        yield "one opinion, with rescoring", seconds_of(opinion, REPEATS)
        yield "refit: store and adr", seconds_of(refit)
