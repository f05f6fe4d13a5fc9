"""Planted rows come back from every way of saving them, and damage is never more than an `InputError`."""

import bz2
import csv
import gzip
import io
import lzma
import tarfile
import zipfile
from contextlib import suppress
from datetime import date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omop_adapter.errors import InputError
from omop_adapter.files.tabular import Column, Kind, read_rows, read_table
from tests.damage import EFFORT, damaged_copies

COLUMNS = [
    Column("person_id", Kind.INTEGER, required=True),
    Column("drug"),
    Column("start_date", Kind.DATE),
    Column("dose", Kind.NUMBER),
]
NAMES = [column.name for column in COLUMNS]
ROWS = [(1, "café", date(2024, 1, 31), 1200.5), (-2, None, date(2024, 2, 1), None)]
TEXT = "person_id,drug,start_date,dose\n1,café,2024-01-31,1200.5\n-2,,2024-02-01,\n".encode()

planted_rows = st.lists(
    st.tuples(
        st.integers(-(2**63), 2**63 - 1),
        st.none() | st.text('ab é,;|\t"\n', min_size=1).map(lambda text: f"x{text}x"),
        st.none() | st.dates(date(1900, 1, 1), date(2099, 12, 31)),
        st.none() | st.integers(-(10**9), 10**9).map(lambda hundredths: hundredths / 100),
    ),
    min_size=1,
    max_size=8,
)


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@settings(max_examples=100 * EFFORT)
@given(
    rows=planted_rows,
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    opening=st.sampled_from(["", "\ufeff", "Doses\n\n", 'Ward "5", 2024\n', "\n"]),
    case=st.sampled_from([str.lower, str.upper, lambda name: name.replace("_", "\n").title()]),
    dates=st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d"]),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.sampled_from([[], [[]], [["", "", "", ""]]]),
)
def test_planted_rows_come_back_or_their_dates_are_called_ambiguous(
    tmp_path_factory, rows, separator, line_end, opening, case, dates, marks, quoting, gap
):
    written = io.StringIO(newline="")
    writer = csv.writer(written, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerow(map(case, NAMES))
    for person, drug, day, dose in rows:
        spelt = "" if dose is None else f"{dose:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        writer.writerows([[person, drug, day and day.strftime(dates), spelt], *gap])
    path = tmp_path_factory.getbasetemp() / "planted.csv"
    path.write_bytes((opening + written.getvalue()).encode())

    days = [row[2] for row in rows if row[2] and row[2].day != row[2].month]
    if dates.endswith("/%Y") and days and all(day.day <= 12 for day in days):
        with pytest.raises(InputError, match="may be day/month or month/day"):
            read_table(path, COLUMNS)
    else:
        assert tuples(read_table(path, COLUMNS)) == rows


def zipped(method):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("é.csv"), TEXT, method)
    return packed.getvalue()


def tarred():
    entry = tarfile.TarInfo("é.csv")
    entry.size = len(TEXT)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(entry, io.BytesIO(TEXT))
    return packed.getvalue()[:3072]


def as_parquet():
    pq.write_table(pa.table(list(zip(*ROWS, strict=True)), names=NAMES), packed := io.BytesIO())
    return packed.getvalue()


FORMS = {
    "plain": lambda: TEXT,
    "gzip": lambda: gzip.compress(TEXT, mtime=0),
    "bzip2": lambda: bz2.compress(TEXT),
    "xz": lambda: lzma.compress(TEXT, preset=0),
    "zip": lambda: zipped(zipfile.ZIP_DEFLATED),
    "zip with bzip2": lambda: zipped(zipfile.ZIP_BZIP2),
    "zip with LZMA": lambda: zipped(zipfile.ZIP_LZMA),
    "tar": tarred,
    "Parquet": as_parquet,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_is_read_or_refused_and_a_checksum_lets_no_change_through(tmp_path, form):
    path, content = tmp_path / "table", FORMS[form]()
    path.write_bytes(content)
    assert tuples(read_table(path, COLUMNS)) == ROWS
    for copy in damaged_copies(content, 40):
        path.write_bytes(copy)
        with suppress(InputError):
            rows = tuples(read_table(path, COLUMNS))
            assert rows == ROWS or "zip" not in form


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_as_its_csv_would(tmp_path):
    below_a_title = [[], [None, "Doses"], *([None, *row] for row in (NAMES, *ROWS))]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Exported"], [datetime(2024, 3, 1)]], Doses=below_a_title)
    table = read_table(path, COLUMNS, line_column="line")
    assert tuples(table) == [(*ROWS[0], 4), (*ROWS[1], 5)]


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [
        ({"A": [NAMES, *ROWS], "B": [NAMES, *ROWS]}, "tables on sheets 'A' and 'B'"),
        ({"A": [NAMES, [1234567890123450]]}, "line 2: person_id has lost digits"),
        ({"A": []}, "sheet 'A' is empty"),
    ],
)
def test_a_workbook_that_would_lose_something_is_refused(tmp_path, sheets, cause):
    with pytest.raises(InputError, match=cause):
        read_table(workbook(tmp_path / "a.xlsx", **sheets), COLUMNS)


def test_codes_get_their_digits_back(tmp_path):
    cells = ["402967005.0", "402,967,005", "4.02967005E+08", "\uff14\uff10", "007", "1|2", "B01AA03"]
    (path := tmp_path / "codes.csv").write_text(
        "x;code\n" + "".join(f"x;{cell}\n" for cell in cells), "utf-8"
    )
    codes = read_table(path, [Column("code", Kind.DIGITS)])["code"].to_pylist()
    assert codes == [*["402967005"] * 3, "40", "007", "1|2", "B01AA03"]


def test_dots_follow_the_order_that_the_file_shows(tmp_path):
    (path := tmp_path / "us.csv").write_text("person_id,start_date\n1,02.01.2024\n2,01.31.2024\n")
    assert read_table(path, COLUMNS)["start_date"].to_pylist() == [date(2024, 2, 1), date(2024, 1, 31)]


def test_a_misspelt_column_is_pointed_out(tmp_path, caplog):
    (path := tmp_path / "list.csv").write_text("person_id,strat_dates,start_dat\n1,,2024-01-31\n```\n")
    assert [place for place, _ in read_rows(path, COLUMNS)] == [f"{path}, line 2"]
    assert caplog.messages == [f"{path}: column start_dat is not read. Did you mean start_date?"]
