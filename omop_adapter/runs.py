"""Records what each command did, and publishes its results."""

from __future__ import annotations

import json
import platform
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from omop_adapter.clock import now
from omop_adapter.database import Database, Name
from omop_adapter.errors import InputError, TooLittleData
from omop_adapter.record_counts import record_totals

# The name whose runs the views show.
MAIN = "main"


class RunLog:
    """One run in the making. Its rows in `run` and `run_step` are as of the last `save`."""

    def __init__(self, db: Database, command: str, name: str, settings: Mapping[str, Any]) -> None:
        self.db = db
        self.run_id: int = db.scalar("runs/next_id")
        self.name = name
        self.steps: list[dict[str, Any]] = []
        versions = {
            "sequela": version("sequela"),
            "python": platform.python_version(),
            db.dialect: db.scalar("catalog/engine_version"),
        }
        self._row = {
            "run_id": self.run_id,
            "command": command,
            "name": name,
            "settings": json.dumps(settings, default=str),
            "seed": settings.get("seed"),
            "versions": json.dumps(versions),
            "started_at": now(),
        }

    @contextmanager
    def step(self, name: str) -> Iterator[Callable[[str], None]]:
        """Time a step, and yield a function that takes its outcome in words.

        Too little data ends the step, with the reason as its outcome, and lets the run go on.
        """
        started = time.perf_counter()
        row = {"run_id": self.run_id, "position": len(self.steps) + 1, "step": name, "done": True}
        try:
            yield lambda outcome: row.update(outcome=outcome)
        except TooLittleData as reason:
            row.update(done=False, outcome=str(reason))
        self.steps.append(row | {"seconds": time.perf_counter() - started})

    def publish(self, step: str, name: str = MAIN) -> None:
        """Show this run's tables of one step to readers, and remove those of the run it replaces."""
        from omop_adapter.schema.all_results import RUN_TABLES

        replaced = published_run(self.db, step, name)
        self.db.execute("runs/publish", name=name, step=step, run_id=self.run_id)
        for model in RUN_TABLES.values():
            if replaced and model.step == step:
                self.db.execute(
                    "runs/remove_rows", stored=Name(f"results.{model.stored_name()}"), run_id=replaced
                )

    def save(self, finished: bool) -> None:
        totals = record_totals(self.db, since_run=self.run_id)
        counts = {f"records_{kind}": sum(totals[kind].to_pylist()) for kind in ("read", "kept", "set_aside")}
        row = self._row | counts | {"finished_at": now() if finished else None}
        self.db.execute("runs/forget_progress", run_id=self.run_id)
        self.db.add_rows("results.run", [row])
        self.db.add_rows("results.run_step", self.steps)


def published_run(db: Database, step: str, name: str = MAIN) -> int | None:
    return db.scalar("runs/published", name=name, step=step)


def require_published(db: Database, step: str, name: str) -> int:
    run_id = published_run(db, step, name)
    if run_id is None:
        command = "sequela run" if name == MAIN else f"sequela {step} --name {name}"
        command = "sequela evaluate" if step == "evaluation" else command
        choice = choice_of_names(db, step)
        advice = f"{choice} Or run `{command}` first." if choice else f"Run `{command}` first."
        raise InputError(f"No {step} results are kept under the name {name}. {advice}")
    return run_id


def choice_of_names(db: Database, *steps: str) -> str | None:
    """A sentence that offers the names under which these steps have results, if there are any."""
    names = {row["name"] for row in db.read("results.publication").to_pylist() if row["step"] in steps}
    return f"Choose from {', '.join(sorted(names))}." if names else None


def read_rows(db: Database, table: str, run_id: int | None) -> pa.Table:
    """One run's rows of a result table."""
    return db.fetch("runs/rows_of_run", stored=Name(f"results.all_{table}"), run_id=run_id)


def count_rows(db: Database, table: str, run_id: int) -> int:
    return db.scalar("runs/count_rows", stored=Name(f"results.all_{table}"), run_id=run_id)
