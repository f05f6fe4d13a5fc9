"""The order of the checks, and those of the connection and of rights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from sqlglot import exp

from omop_adapter.database import Database
from omop_adapter.errors import SequelaError
from omop_adapter.installation import install, is_installed, recognise, require_cdm
from omop_adapter.readiness import contents
from omop_adapter.readiness.findings import Finding, Verdict
from omop_adapter.write_back.access import require_writable
from omop_adapter.write_back.targets import write_schema

Check = Callable[[Database], Iterable[Finding]]

_GRANTS = {
    "Connection": "Check --db. A password can also be in PGPASSWORD or ~/.pgpass.",
    "CDM": "If the table is there: GRANT USAGE ON SCHEMA {cdm} TO {role}; "
    "GRANT SELECT ON ALL TABLES IN SCHEMA {cdm} TO {role};",
    "Work tables": "GRANT TEMPORARY ON DATABASE {database} TO {role};",
    "Results": "CREATE SCHEMA IF NOT EXISTS {results}; GRANT ALL ON SCHEMA {results} TO {role};",
}


class _Undo(Exception):
    """Ends a trial, so that its transaction keeps nothing."""


def check_site(db: Database, asked_schema: str | None = None) -> list[Finding]:
    """Try what a run needs, and change nothing. It stops at a failure that the other checks depend on."""
    with db.connected():
        return _findings(db, asked_schema)


def _findings(db: Database, asked_schema: str | None) -> list[Finding]:
    findings = []
    for subject, check in (("Connection", _connection), ("CDM", _cdm), ("Work tables", _work_tables)):
        findings += _tried(db, subject, check, _grant(db, subject))
        if findings[-1].verdict is Verdict.FAILS:
            return findings
    findings += _tried(db, "Results", partial(_results, asked_schema=asked_schema), _grant(db, "Results"))
    findings += _tried(db, "Tables", contents.tables, "")
    for table in contents.USED:
        retype = f"Give {table.upper()} the standard's column types, if need be through a view."
        findings += _tried(db, table.upper(), partial(contents.column_types, table=table), retype)
    return findings + _tried(db, "Vocabulary", contents.vocabulary, "")


def _tried(db: Database, subject: str, check: Check, remedy: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        with suppress(_Undo), db.transaction(create=False, exclusive=False):
            findings.extend(check(db))
            raise _Undo
    except SequelaError as error:
        findings.append(Finding(subject, Verdict.FAILS, str(error), remedy))
    return findings


def _grant(db: Database, subject: str) -> str:
    """What to do if a check fails for lack of a right. Only PostgreSQL has rights."""
    if db.dialect != "postgres":
        return ""
    names = {"cdm": db.cdm_schema, "results": db.results_schema, "database": db.engine.url.database}
    return _GRANTS[subject].format(role="<your role>", **names)


def _connection(db: Database) -> Iterator[Finding]:
    version = " ".join(db.scalar("catalog/engine_version").split()[:2])
    yield Finding("Connection", Verdict.OK, f"{db}, {version}.")


def _cdm(db: Database) -> Iterator[Finding]:
    if is_installed(db):
        recognise(db)
    require_cdm(db)
    yield contents.persons(db)


def _work_tables(db: Database) -> Iterator[Finding]:
    db.materialize("work.trial", exp.select("1 AS trial"))
    yield Finding("Work tables", Verdict.OK, "Temporary tables can be made.")


def _results(db: Database, asked_schema: str | None) -> Iterator[Finding]:
    state = "holds Sequela's tables" if is_installed(db) else "can take Sequela's tables"
    install(db, create_cdm=False)
    # No step has this name, so the rights to replace rows are tried on nothing that readers see.
    db.execute("runs/publish", name="check", step="check", run_id=0)
    yield Finding("Results", Verdict.OK, f"Schema {db.results_schema} {state}.")
    yield _write_back(db, write_schema(db, asked_schema))


def _write_back(db: Database, schema: str) -> Finding:
    try:
        require_writable(db, schema)
    except SequelaError as error:
        return Finding("Write-back", Verdict.FAILS, str(error))
    return Finding("Write-back", Verdict.OK, f"Highly probable reactions will go to schema {schema}.")
