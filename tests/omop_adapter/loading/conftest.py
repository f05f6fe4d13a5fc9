from itertools import count

import pytest

from omop_adapter.files.sources import walk
from omop_adapter.loading import is_omop, load_omop
from omop_adapter.record_counts import LoadLedger


@pytest.fixture
def folder(tmp_path):
    """Writes `{name: text}` to a folder."""

    def write(files, name="export"):
        for filename, text in files.items():
            path = tmp_path / name / filename
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def load():
    """Loads paths, and returns `{table: (read, kept, set aside)}`."""
    run_ids = count(1)

    def run(db, *paths, **options):
        ledger = LoadLedger(db, next(run_ids))
        load_omop(db, filter(is_omop, walk(paths)), ledger, **options)
        totals = ledger.close().to_pylist()
        return {row["record_type"]: (row["read"], row["kept"], row["set_aside"]) for row in totals}

    return run
