"""Where a site's tables are: a folder of Parquet tables, or a database in Spark's catalog."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import pyarrow.parquet as pq
from pyarrow import fs

from omop_adapter.database.engines.spark.folders import Place
from omop_adapter.errors import InputError
from omop_adapter.schema.cdm import CDM_TABLES

# Sequela's own folder within the results schema.
OWN_FOLDER = "sequela"

# These formats keep deleted rows in their Parquet files.
_TABLE_FORMATS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}
_PLANNED_SIZE = re.compile(r"sizeInBytes=([\d.E+]+) (\w)")


def quoted(*names: str) -> str:
    return ".".join("`{}`".format(name.replace("`", "``")) for name in names)


def _is_parquet(file: fs.FileInfo) -> bool:
    return file.extension.lower() == "parquet"


def _is_partitioned(table: Place, files: list[fs.FileInfo]) -> bool:
    """Spark passes over the subfolders of a table with no partitions, and the loose files of any other."""
    folders = {tuple(file.path.removeprefix(table.path).split("/")[1:-1]) for file in files}
    columns = {tuple(name.partition("=")[0] if "=" in name else "" for name in names) for names in folders}
    if not any(map(any, columns)):
        return False
    if len(columns) > 1 or not all(*columns):
        raise InputError(f"{table.path} must have every file in folders named column=value, or none.")
    return True


class LakeSchema:
    """A table is a file `person.parquet`, or a folder `person` of Parquet files."""

    def __init__(self, spark: Any, folder: Place) -> None:
        self._spark, self._folder = spark, folder

    def exists(self) -> bool:
        return self._folder.exists()

    def create(self) -> None:
        self._folder.system.create_dir(self._folder.path)

    def location(self) -> Place:
        return self._folder

    def tables(self) -> list[str]:
        return list(self._entries)

    def place(self, table: str) -> Place:
        return self._folder / self._entries[table].base_name

    def open(self, table: str) -> Any:
        entry, place = self._entries[table], self.place(table)
        for marker, table_format in _TABLE_FORMATS.items():
            if not entry.is_file and (place / marker).exists():
                raise InputError(
                    f"{place.path} is a {table_format} table, whose files may hold deleted rows. "
                    "Read it through Spark's catalog, without the lake option."
                )
        files = self._files(entry)
        reader = self._spark.read.option("mergeSchema", not entry.is_file)
        rows = reader.option("recursiveFileLookup", not _is_partitioned(place, files)).parquet(place.uri)
        # pandas writes times in nanoseconds, which Spark reads only as integers.
        first = next(filter(_is_parquet, files))
        for column in pq.read_metadata(first.path, filesystem=place.system).schema:
            if "timeUnit=nanoseconds" in str(column.logical_type):
                name = quoted(column.name)
                others = [quoted(each) for each in rows.columns if each != column.name]
                rows = rows.selectExpr(*others, f"timestamp_micros({name} DIV 1000) AS {name}")
        return rows

    def size(self, table: str) -> float:
        return sum(file.size for file in self._files(self._entries[table]))

    @cached_property
    def _entries(self) -> dict[str, fs.FileInfo]:
        found: dict[str, fs.FileInfo] = {}
        unreadable = {}
        for entry in self._folder.entries():
            name = entry.base_name.lower().removesuffix(".parquet")
            files = [] if name == OWN_FOLDER else self._files(entry)
            if any(map(_is_parquet, files)):
                if found.setdefault(name, entry) is not entry:
                    raise InputError(f"{self._folder.path} holds the table {name} twice. Remove one.")
            elif files:
                unreadable[name.split(".")[0]] = entry.path
        # Such a table would otherwise read as empty.
        if lost := sorted((unreadable.keys() & CDM_TABLES.keys()) - found.keys()):
            raise InputError(f"{unreadable[lost[0]]} is not Parquet, and a lake's tables must be.")
        return found

    def _files(self, entry: fs.FileInfo) -> list[fs.FileInfo]:
        inside = [entry] if entry.is_file else (self._folder / entry.base_name).entries(recursive=True)
        return [each for each in inside if each.is_file]


class CatalogSchema:
    """Named `database`, or `catalog.database`. Its tables may have any format that Spark reads."""

    def __init__(self, spark: Any, name: str) -> None:
        self._spark = spark
        self._database = name.split(".")[-1]
        self.name = quoted(*name.split("."))

    def exists(self) -> bool:
        return self._spark.catalog.databaseExists(self.name)

    def create(self) -> None:
        self._spark.sql(f"CREATE DATABASE IF NOT EXISTS {self.name}")

    def location(self) -> Place:
        """Where the database is, or would be made."""
        if not self.exists():
            warehouse = self._spark.conf.get("spark.sql.warehouse.dir")
            return Place.named(warehouse) / f"{self._database.lower()}.db"
        return Place.named(unquote(self._spark.catalog.getDatabase(self.name).locationUri))

    def tables(self) -> list[str]:
        rows = self._spark.sql(f"SHOW TABLES IN {self.name}").collect() if self.exists() else []
        return [row.tableName for row in rows if not row.isTemporary]

    def open(self, table: str) -> Any:
        return self._spark.table(f"{self.name}.{quoted(table)}")

    def size(self, table: str) -> float:
        """The planner's estimate for the largest part of the table or view."""
        [(plan,)] = self._spark.sql(f"EXPLAIN COST SELECT * FROM {self.name}.{quoted(table)}").collect()
        sizes = [
            float(number) * 1024 ** "BKMGTPE".index(unit) for number, unit in _PLANNED_SIZE.findall(plan)
        ]
        return max(sizes, default=float("inf"))


class Schemas:
    """Finds schemas by name. One with a slash is a folder, with or without a lake."""

    def __init__(self, spark: Any, lake: str | None) -> None:
        self._spark = spark
        self._lake = Place.named(lake) if lake else None
        self._found: dict[str, LakeSchema | CatalogSchema] = {}
        if self._lake and not self._lake.exists():
            raise InputError(f"{lake}: there is no such folder.")

    def __getitem__(self, name: str) -> LakeSchema | CatalogSchema:
        if name not in self._found:
            folder = Place.named(name) if "/" in name else self._lake and self._lake / name
            self._found[name] = (
                LakeSchema(self._spark, folder) if folder else CatalogSchema(self._spark, name)
            )
        return self._found[name]

    def names(self) -> list[str]:
        if self._lake:
            return [
                self._lake.path,
                *(entry.base_name for entry in self._lake.entries() if not entry.is_file),
            ]
        return [row.namespace for row in self._spark.sql("SHOW DATABASES").collect()]
