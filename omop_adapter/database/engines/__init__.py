"""Everything that differs between databases, in a module for each."""

from __future__ import annotations

from pathlib import Path

import sqlalchemy as sa

from omop_adapter.database.engines.base import Engine
from omop_adapter.database.engines.duckdb import DuckDB
from omop_adapter.database.engines.postgres import PostgreSQL
from omop_adapter.errors import InputError


def engine_for(target: str | Path) -> Engine:
    """The engine behind a DuckDB file name or a database URL."""
    if "://" not in str(target):
        return DuckDB(sa.URL.create("duckdb", database=str(Path(target).expanduser())))
    try:
        url = sa.make_url(str(target))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The database URL is not like postgresql://user:password@host/database.") from None
    engines: dict[str, type[DuckDB | PostgreSQL]] = {
        "duckdb": DuckDB,
        "postgresql": PostgreSQL,
        "postgres": PostgreSQL,
    }
    if url.get_backend_name() not in engines:
        raise InputError(
            f"{url.get_backend_name()} is not supported. Give a DuckDB file or a postgresql:// URL."
        )
    return engines[url.get_backend_name()](url)
