import os
import signal
import threading

import pytest

from omop_adapter.database import Database
from tests.support import query

pytestmark = pytest.mark.slow

# DuckDB hears a signal only between its tasks, so its statement has to end by itself.
LONG = {
    "duckdb": "SELECT sum(hash(range)) AS total FROM range(500000000)",
    "postgres": "SELECT pg_sleep(60)",
}


def test_ctrl_c_in_a_statement_is_a_keyboard_interrupt_and_the_database_works_on(target):
    db, before = Database(target), signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), db.transaction(), db.memory_limited(500):
        statement = query(LONG[db.dialect])
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        db.fetch(statement)
    signal.signal(signal.SIGINT, before)
    with db.transaction():
        assert db.scalar(query("SELECT 1 AS answer")) == 1
