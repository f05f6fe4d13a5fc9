import shutil
from importlib.util import find_spec

import pytest

from omop_adapter.database import Database
from tests.spark.servers import QUICK_JAVA, connect_settings, free_port

MASTER = "local[2]"


@pytest.fixture(scope="session")
def connect_port():
    return free_port()


@pytest.fixture(scope="session")
def spark(tmp_path_factory, connect_port):
    """Plain Spark, on the driver that Sequela starts and every test shares. It serves Spark Connect too."""
    if find_spec("pyspark") is None or shutil.which("java") is None:
        pytest.skip("Spark needs the spark extra and Java")
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = connect_settings(connect_port) | {
        "lake": folder,
        "spark.sql.warehouse.dir": folder / "warehouse",
        "spark.sql.shuffle.partitions": 3,
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
    }
    db = Database(f"{MASTER}?" + "&".join(f"{key}={value}" for key, value in settings.items()))
    with db.transaction(read_only=True):
        session = SparkSession.builder.getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def lake(spark, tmp_path):
    """What a user would give as --db, for an empty lake."""
    return f"{MASTER}?lake={tmp_path}"
