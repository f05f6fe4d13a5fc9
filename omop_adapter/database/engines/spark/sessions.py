"""Starts or joins Spark, and sets up a session for Sequela's statements."""

from __future__ import annotations

import logging
import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from omop_adapter.database.engines.spark.address import Address
from omop_adapter.errors import DatabaseError, InputError

_LOOPBACK = "127.0.0.1"
_DEFAULT_PORTS = {"sc": 15002, "spark": 7077}
_PATIENCE_SECONDS = 10

# What the queries mean depends on these, so neither a site nor the URL changes them.
_SEMANTICS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.variable.substitute": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}
# On little data, a shuffle, a broadcast or compiling a query costs more than the query itself.
_ONE_TASK = {
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.optimizer.runtime.bloomFilter.enabled": "false",
    "spark.sql.optimizer.dynamicPartitionPruning.enabled": "false",
}


class SparkError(Exception):
    """Spark failed. The message quotes no row."""


class Session:
    """A Spark session of our own, so that our settings and views touch no other."""

    def __init__(self, address: Address) -> None:
        self._is_connect = address.is_connect
        host = _reachable_host(address)
        with plain_errors():
            self.spark = _join(address) if address.is_connect else _start(address, host).newSession()
            # A driver that was running already has not seen the address's settings.
            given = {
                key: value for key, value in address.settings.items() if self.spark.conf.isModifiable(key)
            }
            self._set(given | _SEMANTICS)
            self._many_tasks = {key: self.spark.conf.get(key) for key in _ONE_TASK}
        self._is_one_task = False

    def run_as_one_task(self, wanted: bool) -> None:
        if wanted != self._is_one_task:
            self._set(_ONE_TASK if wanted else self._many_tasks)
            self._is_one_task = wanted

    def close(self) -> None:
        # A driver in this process takes seconds to start, so it stays for the next command.
        if self._is_connect:
            self.spark.stop()

    def _set(self, settings: dict[str, str]) -> None:
        for key, value in settings.items():
            self.spark.conf.set(key, value)


def require_pyspark() -> None:
    if find_spec("pyspark") is None:
        raise InputError("Spark needs an extra. In Sequela's source folder: pip install '.[spark]'.")


def _reachable_host(address: Address) -> str:
    """Left alone, Spark retries a wrong address for minutes."""
    if "://" not in address.server:
        return _LOOPBACK
    scheme, _, servers = address.server.partition("://")
    # Standby masters are listed with commas.
    for server in servers.split("/")[0].split(","):
        try:
            url = urlsplit(f"//{server}")
            place = (url.hostname, url.port or _DEFAULT_PORTS[scheme])
            with socket.create_connection(place, _PATIENCE_SECONDS) as connection:
                return connection.getpeername()[0]
        except (OSError, ValueError):
            continue
    raise DatabaseError(f"Nothing answers at {address}. Check the host and port, and that Spark is running.")


def _join(address: Address) -> Any:
    from pyspark.sql.connect.session import SparkSession

    url = address.server if "/;" in address.server else f"{address.server}/"
    return SparkSession.builder.remote(url).config(map=dict(address.settings)).create()


def _start(address: Address, host: str) -> Any:
    from pyspark.sql import SparkSession

    # Executors read notes with Sequela, which the `python3` on their path may lack.
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.ui.retainedExecutions": "10",
        # Spark's log quotes the values that a task failed on.
        "spark.log.level": "OFF",
    }
    if host == _LOOPBACK:
        os.environ.setdefault("SPARK_LOCAL_IP", host)
        settings |= {"spark.driver.host": host, "spark.driver.bindAddress": host}
    if address.server.startswith("local"):
        # Every sort clears a page of memory, which by default is far larger than most need.
        settings |= {"spark.driver.memory": "4g", "spark.buffer.pageSize": "2m"}
    if address.lake is None:
        # Spark's other catalog is forgotten when the process ends.
        settings["spark.sql.catalogImplementation"] = "hive"
    running = SparkSession.getActiveSession()
    if running is None:
        builder = SparkSession.builder.master(address.server).appName("Sequela")
        return builder.config(map=dict(settings | address.settings)).getOrCreate()
    if running.sparkContext.master != address.server:
        raise InputError(
            f"This process already runs Spark on {running.sparkContext.master}, and can have only one "
            "master. Name that one, or stop its session first."
        )
    return running


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn Spark's errors, which may quote rows, into `SparkError`."""
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise SparkError(_explain(error)) from error


def _explain(error: Any) -> str:
    from pyspark.errors import AnalysisException, PySparkException, PythonException

    if isinstance(error, AnalysisException):
        return str(error).strip().splitlines()[0].split(" SQLSTATE")[0]
    if isinstance(error, PythonException):
        kinds = re.findall(r"^[\w.]*Error\b", str(error), re.MULTILINE) or ["an error"]
        return (
            f"Python stopped on an executor with {kinds[-1]}. Each needs this version of Sequela, in the "
            "Python that PYSPARK_PYTHON named when Spark started."
        )
    if isinstance(error, PySparkException):
        condition = error.getCondition()
    else:
        cause = getattr(error, "java_exception", None)
        condition = cause and cause.getClass().getSimpleName()
    if condition == "JAVA_GATEWAY_EXITED":
        return "Spark did not start. It needs Java 17 or later, on the path or at JAVA_HOME."
    return f"Spark failed with {condition or type(error).__name__}. Add spark.log.level=WARN to see its log."
