"""Spark's own servers, on loopback with no web interface."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.resources import files

LOOPBACK = "127.0.0.1"
# Short jobs end before the optimising compiler has paid for itself.
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(folder, port, script, *arguments, **environment):
    """Run one of Spark's scripts in `folder` for the block, which begins once `port` answers."""
    folder.mkdir(parents=True)
    home = files("pyspark")
    environment |= {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": LOOPBACK, "PYSPARK_PYTHON": sys.executable}
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            [home / "bin" / script, *map(str, arguments)],
            cwd=folder,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while not _answers(port):
            assert process.poll() is None, (folder / "server.log").read_text()
            time.sleep(0.2)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def connect_settings(port):
    """With these, a driver serves Spark Connect as well."""
    return {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
    }
