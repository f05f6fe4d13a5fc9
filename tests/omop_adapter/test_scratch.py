import errno
import subprocess
import sys

import pytest

from omop_adapter.errors import InputError
from omop_adapter.scratch import scratch_folder, whole_file, whole_files

KILLED_WHILE_WRITING = """
import os, pathlib, sys
from omop_adapter.scratch import whole_file

with whole_file(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os._exit(9)
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_a_full_disk_leaves_every_earlier_file(tmp_path):
    (tmp_path / "first.csv").write_text("old")
    with pytest.raises(InputError, match="No space left"), whole_files(tmp_path) as drafts:
        (drafts / "first.csv").write_text("new")
        raise OSError(errno.ENOSPC, "second.csv")
    assert contents(tmp_path) == {"first.csv": "old"}


def test_the_next_writer_removes_a_killed_ones_draft_but_not_a_living_ones(tmp_path):
    report = tmp_path / "report.html"
    with scratch_folder(tmp_path) as in_use:
        subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, report], check=False)
        assert not report.exists()
        assert "half" in contents(tmp_path).values()
        with whole_file(report) as draft:
            draft.write_text("whole")
        assert in_use.is_dir()
    assert list(tmp_path.iterdir()) == [report]


def test_a_folder_is_replaced_and_a_private_file_stays_private(tmp_path):
    (tmp_path / "store.zarr").mkdir()
    (tmp_path / "store.zarr" / "stale").write_text("old")
    (tmp_path / "report.html").touch(0o600)
    with whole_files(tmp_path) as drafts:
        (drafts / "store.zarr").mkdir()
        (drafts / "store.zarr" / "X").write_text("new")
        (drafts / "report.html").write_text("new")
    assert contents(tmp_path) == {"store.zarr/X": "new", "report.html": "new"}
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600
