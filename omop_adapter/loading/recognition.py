"""Tell which CDM table a file holds, from its name, its folder and its header."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass
from functools import cache

from omop_adapter.errors import InputError
from omop_adapter.files.layout import name_key
from omop_adapter.files.sources import Source
from omop_adapter.files.tabular import Column, TableFile
from omop_adapter.loading.rules import rules_for
from omop_adapter.schema.cdm import CDM_TABLES

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|tab|psv|txt|dat|parquet|pq|xlsx?)([._-]?\d+)?$", re.IGNORECASE)
# How Spark, Hive, BigQuery and DuckDB name the pieces of one table.
_PART_NAME = re.compile(r"(part[-_.]?|data_)\d[\w.-]*|[\d_]+", re.IGNORECASE)
_TABLES_BY_KEY = {name_key(table): table for table in CDM_TABLES}
_RETIRED_TABLES = ("cohortattribute", "attributedefinition")
_EVERYDAY_NAMES = ("cohort", "metadata")


@dataclass(frozen=True)
class Match:
    """`data_set` is the folder or archive that holds the table beside its fellows."""

    table: str
    data_set: tuple[str, ...]


def is_omop(source: Source) -> bool:
    return recognise(source) is not None


def recognise(source: Source) -> Match | None:
    stem = _TABLE_SUFFIX.sub("", source.filename)
    has_other_suffix = stem == source.filename and "." in stem
    is_json = source.head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))
    if has_other_suffix or is_json or stem.startswith("_") or name_key(stem).endswith(_RETIRED_TABLES):
        return None
    # Folders such as `year=2020` only partition a table.
    folders = tuple(folder for folder in source.folders if "=" not in folder)
    folder = folders[-1] if folders else ""
    table = _table_of(source, stem, folder)
    if table is None:
        return None
    # A folder called `vocabulary` holds a whole download, not the parts of one table.
    is_in_own_folder = _table_in_name(folder) == table != "vocabulary"
    return Match(table, folders[:-1] if is_in_own_folder else folders)


def _table_of(source: Source, stem: str, folder: str) -> str | None:
    """A CSV named exactly after a table is that table whatever it holds, so that its faults are reported.

    Any other file needs a header that bears the guess out.
    """
    may_be_prose = stem == source.filename or source.filename.lower().endswith(".txt")
    exact = _TABLES_BY_KEY.get(name_key(folder if _PART_NAME.fullmatch(stem) else stem))
    if exact and exact not in _EVERYDAY_NAMES and not may_be_prose:
        return exact
    header = _header_keys(source)
    if header is None:
        return None if may_be_prose else _table_in_name(stem)
    for guess in (exact, _table_in_name(stem), _table_in_name(folder)):
        if guess and _bears_out(header, guess):
            return guess
    return next((table for table in CDM_TABLES if _proves(header, table)), None)


def _table_in_name(name: str) -> str | None:
    """The longest table name among the words of `2b_concept`, `concept_seed` or `MEASUREMENT-03`."""
    words = f"_{'_'.join(re.findall('[a-z]+', name.lower()))}_"
    return max((table for table in CDM_TABLES if f"_{table}_" in words), key=len, default=None)


def _header_keys(source: Source) -> set[str] | None:
    """None if the file cannot be read. Loading it then says why."""
    try:
        return set(map(name_key, TableFile(source, _all_columns()).names)) - {""}
    except InputError:
        return None


@cache
def _all_columns() -> list[Column]:
    return [column for table in CDM_TABLES for column in rules_for(table).columns.values()]


def _known(header: set[str], table: str) -> int:
    return sum(not header.isdisjoint(column.keys) for column in rules_for(table).columns.values())


def _bears_out(header: set[str], table: str) -> bool:
    known = _known(header, table)
    return known >= 3 and known > len(header) / 2


def _proves(header: set[str], table: str) -> bool:
    """Without a hint from the name, the header must have every column that the standard requires."""
    required = {name_key(name) for name in CDM_TABLES[table].required_columns()}
    return len(required) >= 3 and required <= header and _known(header, table) == len(header)
