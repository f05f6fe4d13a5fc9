"""Everything that differs between databases, in a module for each."""

from __future__ import annotations

import re
from pathlib import Path

import sqlalchemy as sa

from omop_adapter.database.engines.base import Engine
from omop_adapter.database.engines.duckdb import DuckDB
from omop_adapter.database.engines.postgres import PostgreSQL
from omop_adapter.database.engines.spark.address import is_spark
from omop_adapter.errors import InputError

_URL_FORM = "The database URL is not like postgresql://user:password@host/database."
# libpq's `host=x password=y`, or a URL that lost a slash. As a file name it would show the password.
_MISTAKEN_URL = re.compile(r"\b(password|dbname)\s*=|^[\w+]{2,}:.*@|^postgres(ql)?:", re.IGNORECASE)
# With such an @, a part of the password would be taken for the host, and be shown.
_STRAY_AT = re.compile(r"://[^:/]*:.*(@|[?&]\w+=).*@")


def engine_for(target: str | Path, results_schema: str = "results") -> Engine:
    """The engine behind a DuckDB file name, a database URL or a Spark address."""
    if is_spark(str(target)):
        from omop_adapter.database.engines.spark.engine import Spark

        return Spark(str(target), results_schema)
    if "://" not in str(target):
        if _MISTAKEN_URL.search(str(target)):
            raise InputError(_URL_FORM)
        return DuckDB(sa.URL.create("duckdb", database=str(Path(target).expanduser())))
    if _STRAY_AT.search(str(target)):
        raise InputError(f"{_URL_FORM} In a password or option, write @ ? & as %40 %3F %26.")
    try:
        url = sa.make_url(str(target))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(_URL_FORM) from None
    engines: dict[str, type[DuckDB | PostgreSQL]] = {
        "duckdb": DuckDB,
        "postgresql": PostgreSQL,
        "postgres": PostgreSQL,
    }
    if url.get_backend_name() not in engines:
        raise InputError(
            f"{url.get_backend_name()} is not supported. Give a DuckDB file, a postgresql:// URL, or Spark "
            "as local[4], spark://host:7077 or sc://host:15002."
        )
    return engines[url.get_backend_name()](url)
