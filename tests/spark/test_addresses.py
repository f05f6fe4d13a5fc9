import pytest

from omop_adapter.database import Database
from omop_adapter.errors import DatabaseError, InputError
from tests.spark.servers import free_port


@pytest.mark.parametrize(
    ("target", "dialect"),
    [
        ("local[*]", "spark"),
        ("spark://127.0.0.1:7077", "spark"),
        ("local", "duckdb"),
        ("local[1].db", "duckdb"),
    ],
)
def test_a_file_name_is_not_taken_for_a_master(target, dialect):
    assert Database(target).dialect == dialect


@pytest.mark.parametrize("token", ["/;token=secret", ";token=se@cret"])
def test_secrets_are_not_shown(token):
    db = Database(f"sc://127.0.0.1:443{token}?lake=/data&spark.hadoop.fs.s3a.secret.key=secret")
    assert str(db) == "sc://127.0.0.1:443?lake=/data"


@pytest.mark.parametrize(
    "target",
    ["spark://me:secret@127.0.0.1", "local[1]?lake=s3a://key:a/secret@bucket", "local[1]?spark.key=a&secret"],
)
def test_a_misplaced_secret_is_refused_and_not_shown(target):
    with pytest.raises(InputError) as refusal:
        Database(target)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [("lakes=/data", "only lake"), ("small_mb=few", "whole number"), ("lake=", "folder")],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Database(f"local[1]?{options}")


@pytest.mark.parametrize("scheme", ["sc", "spark"])
def test_a_server_that_is_down_is_reported_at_once(scheme):
    pytest.importorskip("pyspark")
    db = Database(f"{scheme}://127.0.0.1:{free_port()}")
    with pytest.raises(DatabaseError, match="Nothing answers"), db.transaction(read_only=True):
        pass
