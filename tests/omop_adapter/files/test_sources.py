import bz2
import gc
import gzip
import io
import lzma
import random
import tarfile
import tempfile
import zipfile

import pytest

from omop_adapter.errors import InputError
from omop_adapter.files.sources import MAX_NESTING, walk

NOISE = random.Random(0).randbytes(300_000)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def contents(*paths):
    found = []
    for source in list(walk(paths)):
        with source.open() as stream:
            found.append((source.filename, stream.read()))
    return found


def test_nested_archives_are_read_in_order_of_name_after_the_walk(tmp_path):
    inner = gzip.compress(tarred({"./z.csv.bz2": bz2.compress(b"z"), "./y.csv": b"y", "./._y.csv": b"-"}))
    members = {"d/b.tgz": inner, "d/a.csv.xz": lzma.compress(b"a"), "__MACOSX/d/x": b"-", "d/": b""}
    (tmp_path / "export.zip").write_bytes(zipped(members))
    (tmp_path / ".DS_Store").write_bytes(b"-")
    (tmp_path / "unnamed").write_bytes(gzip.compress(b"u"))

    assert contents(tmp_path) == [("a.csv", b"a"), ("y.csv", b"y"), ("z.csv", b"z"), ("unnamed", b"u")]
    assert list(walk(tmp_path))[1].name == f"{tmp_path}/export.zip/d/b.tgz/y.csv"


def test_a_file_reached_twice_is_given_once(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"a")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert contents(tmp_path, tmp_path / "a.csv") == [("a.csv", b"a")]


def test_a_workbook_is_not_taken_apart(tmp_path):
    (tmp_path / "list.xlsx").write_bytes(zipped({"xl/workbook.xml": b"<x/>"}))
    assert [source.filename for source in walk(tmp_path)] == ["list.xlsx"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv.gz", gzip.compress(NOISE)[:-2000], "cut short"),
        ("a.csv.gz", gzip.compress(NOISE)[:-8] + bytes(8), "CRC"),
        ("a.csv.gz", b"", "not the gz file"),
        ("a.csv.bz2", bz2.compress(NOISE)[:-2000], "cut short"),
        ("a.zip", zipped({"a.csv": NOISE})[:-2000], "damaged"),
        ("a.zip", b"<html>Please log in</html>", "not the zip file"),
        ("a.tar", tarred({"a.csv": NOISE})[:20_000], "cut short"),
        ("a.tar", tarred({"a.csv": b"a", "b.csv": b"b"})[:1024], "cut short"),
    ],
    ids=range(8),
)
def test_damage_is_reported_with_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        contents(tmp_path)


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*No such file"):
        contents(tmp_path / "absent.csv")


def test_nesting_is_limited(tmp_path):
    content = b"a"
    for _ in range(MAX_NESTING + 1):
        content = zipped({"inner.zip": content})
    (tmp_path / "deep.zip").write_bytes(content)
    with pytest.raises(InputError, match="layers deep"):
        contents(tmp_path)


def test_temporary_copies_go_with_their_sources(tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "a.tgz").write_bytes(gzip.compress(tarred({"a.csv": b"a"})))
    (source,) = walk(tmp_path / "a.tgz")
    with source.on_disk() as path:
        assert path.read_bytes() == b"a"
    del source
    gc.collect()
    assert not list(scratch.iterdir())
