import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omop_adapter.errors import InputError
from omop_adapter.files import records
from omop_adapter.files.tabular import Column, Kind, TableFile, one_source, read_table

COLUMNS = [
    Column("person_id", Kind.INTEGER, required=True),
    Column("drug", aliases=("medicine",)),
    Column("start_date", Kind.DATE),
    Column("dose", Kind.NUMBER),
]
CLEAN = "person_id,drug,start_date,dose\n1,café,2024-01-31,1200.5\n-2,,2024-02-01,\n"
ROWS = [(1, "café", date(2024, 1, 31), 1200.5), (-2, None, date(2024, 2, 1), None)]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        if isinstance(content, pa.Table):
            pq.write_table(content, path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def lenient(path, columns):
    file = TableFile(one_source(path), columns)
    file.select(columns)
    rows, refused = [], {}
    for batch in file.batches():
        rows += zip(batch.lines.tolist(), tuples(batch.rows), strict=True)
        refused |= batch.refused
    return rows, refused


SAME_TABLE = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t").rstrip("\n"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", ", ").replace("café", '"café"'),
    "title": "Doses, by person\nExported 2024-03-01\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n-2", "\n\n   \n-2") + ",,,\n,,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in records": CLEAN.replace("\n", ",\n").replace("dose,", "dose"),
    "separate accent": CLEAN.replace("é", "e\u0301"),
    "padded with NUL": CLEAN.replace("é", "é\0\0"),
    "German": "Person ID;Medicine;Start Date;Dose\n1;café;31.01.2024;1.200,5\n-2;;01.02.2024;\n",
    "American": 'personId,DRUG,startDate,dose\n1,café,1/31/2024 12:00 AM,"1,200.5"\n-2,,2/1/2024,#N/A\n',
    "British": "person_id,drug,start_date,dose\n1,café,31/01/2024,1200.5\n-2,,01/02/2024,\n",
    "pandas": ",person_id,drug,start_date,dose\n0,1.0,café,2024-01-31 00:00,1200.5\n1,-2.0,,2024-02-01,\n",
    "R": '"person_id","drug","start_date","dose"\n1e+00,"café",20240131,1.2005e3\n-2,NA,20240201,NA\n',
    "SQL dump": "person_id,drug,start_date,dose\n1,café,31JAN2024,1200.5\n-2,NULL,01-Feb-2024,\\N\n",
    "SQLite": "person_id,drug,start_date,dose\n1,café,1706659200.0,1200.5\n-2,,1706745600.0,\n",
    "other columns": "dose,x,start_date,drug,person_id\n1200.5,a,2024/1/31,café,1\n,b,2024/2/1,,-2\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    assert tuples(read_table(saved(content), COLUMNS)) == ROWS


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        (Kind.INTEGER, ["-9223372036854775808", "9007199254740993", "7.0"], [-(2**63), 2**53 + 1, 7]),
        (Kind.INTEGER, ["1e+05", "1,118,084", "441,207", "+3"], [100_000, 1_118_084, 441_207, 3]),
        (Kind.NUMBER, ["1.234", "2.5"], [1.234, 2.5]),
        (Kind.NUMBER, ["1.234", "1,234", "2,5"], [1234, 1.234, 2.5]),
        (Kind.NUMBER, ["1,234", "2.5", "1\u00a0000", "\u22124"], [1234, 2.5, 1000, -4]),
        (Kind.DATE, ["-86400", "0", "-315619200"], [date(1969, 12, 31), date(1970, 1, 1), date(1960, 1, 1)]),
        (Kind.DATE, ["2024-01-31T23:30:00-05:00", "March 5, 2024"], [date(2024, 1, 31), date(2024, 3, 5)]),
        (Kind.DATE, ["9999-12-31", "20991231"], [date.max, date(2099, 12, 31)]),
        (
            Kind.DATETIME,
            ["2024-01-31T23:30:00Z", "1/31/2024 1:05 PM", "2024-01-31 00:00:01.5000000"],
            [
                datetime(2024, 1, 31, 23, 30),
                datetime(2024, 1, 31, 13, 5),
                datetime(2024, 1, 31, 0, 0, 1, 500_000),
            ],
        ),
        (Kind.TEXT, ["007", "NA", "None"], ["007", "NA", "None"]),
        (Kind.VERBATIM, [" a ", "NULL"], [" a ", "NULL"]),
    ],
)
def test_spellings(saved, kind, cells, values):
    path = saved("x;value\n" + "".join(f"x;{cell}\n" for cell in cells))
    assert read_table(path, [Column("value", kind)])["value"].to_pylist() == values


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.2E+18,a,,", "person_id has lost digits"),
        ("1741351032930224896.0,a,,", "person_id has lost digits"),
        ("9223372036854775808,a,,", "person_id does not fit"),
        ("1.5,a,,", "person_id is not a whole number"),
        (",a,,", "person_id is missing"),
        ("1,a,01/02/2024,", "start_date may be day/month or month/day"),
        ("1,a,31/01/24,", "start_date has a two-digit year"),
        ("1,a,45322,", "start_date is a number"),
        ("1,a,2023-02-29,", "start_date is not a date or time that exists"),
        ("1,a,0000-01-01,", "start_date is not a date or time that exists"),
        ('1,a,,"1,234"', "dose has a comma that may mark"),
        ("1,a,,inf", "dose is not a number"),
        ("1,a,,1e999", "dose is not a finite number"),
        ("1,a,b,,", "has 5 fields where the header has 4"),
        ('1,"a,,', "a quote is opened and not closed"),
    ],
)
def test_a_fault_is_named_with_its_line(saved, row, cause):
    with pytest.raises(InputError, match=rf"table\.csv, line 3: {cause}"):
        read_table(saved(f'Title\nperson_id,drug,start_date,dose\n{row}\n2,"b",,\n'), COLUMNS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (CLEAN.encode("latin-1"), "line 2: is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: is not UTF-8"),
        ("drug,dose\na,1\n", "no column named person_id"),
        ("person_id,PERSON_ID,person_id\n1,2,3\n", "more than one column named person_id"),
        ("person_id,start_date\n1,13/01/2024\n2,01/13/2024\n3,01/02/2024\n", "line 4: start_date may be"),
        (b"PAR1\x15 cut short", "not a readable Parquet file"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "cannot be read as a workbook"),
    ],
)
def test_an_unreadable_file_is_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved(content), COLUMNS)


def test_the_order_of_day_and_month_is_learnt_from_the_whole_file(saved, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 32)
    path = saved("person_id,start_date\n" + "1,01/02/2024\n" * 20 + "2,13/02/2024\n")
    assert read_table(path, COLUMNS)["start_date"][0].as_py() == date(2024, 2, 1)


@pytest.mark.parametrize("block_bytes", [7, 40, 2**20])
@pytest.mark.parametrize("piece_bytes", [1, 20, 2**16])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_broken_line_costs_only_itself(saved, monkeypatch, block_bytes, piece_bytes, line_end):
    monkeypatch.setattr(records, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(records, "BLOCK_BYTES", block_bytes)
    lines = [
        "id,text",
        '1,"two',
        'lines"',
        '2,"open',
        '3,a 5"x2 pad',
        "",
        "4",
        '5,"Red man" rash',
        '6,"a,b"',
        '7,"cut',
    ]
    text = line_end.join(lines)
    rows, refused = lenient(saved(text), [Column("id", Kind.INTEGER), Column("text")])
    assert rows == [
        (2, (1, f"two{line_end}lines")),
        (5, (3, 'a 5"x2 pad')),
        (8, (5, '"Red man" rash')),
        (9, (6, "a,b")),
    ]
    assert sorted(refused) == [4, 7, 10]


def test_an_endless_record_is_refused(saved, monkeypatch):
    monkeypatch.setattr(records, "BLOCK_BYTES", 100)
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(InputError, match="line 2: the record is longer"):
        read_table(saved('person_id,drug\n1,"a\n' + "2,b\n" * 1000), COLUMNS)


@given(
    texts=st.lists(st.lists(st.sampled_from([*'a ,;"é\n', "\r\n"]), min_size=1).map("".join), max_size=12),
    block_bytes=st.integers(3, 200),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_python_writes_is_read_back_with_its_line(tmp_path_factory, texts, block_bytes, quoting):
    written, expected = io.StringIO(newline=""), []
    writer = csv.writer(written, quoting=quoting)
    writer.writerow(["id", "text"])
    for row in enumerate(texts):
        expected.append((len(written.getvalue().splitlines()) + 1, row))
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(written.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK_BYTES", block_bytes)
        assert lenient(path, [Column("id", Kind.INTEGER), Column("text", Kind.VERBATIM)]) == (expected, {})


@pytest.mark.parametrize(
    "columns",
    [
        [[1, -2], ["café", None], [date(2024, 1, 31), date(2024, 2, 1)], [1200.5, None]],
        [
            [1.0, -2.0],
            pa.array(["café", ""]).dictionary_encode(),
            [20240131, 20240201],
            [1200.5, float("nan")],
        ],
        [
            [Decimal(1), Decimal(-2)],
            pa.array(["café", None], pa.large_string()),
            pa.array(
                [datetime(2024, 1, 31, 23, tzinfo=UTC), datetime(2024, 2, 1)], pa.timestamp("ns", "UTC")
            ),
            pa.array([1200.5, None], pa.float32()),
        ],
        [["1", "-2"], [b"caf\xc3\xa9", None], ["2024-01-31", "2024-02-01"], [Decimal("1200.50"), None]],
    ],
)
def test_parquet_of_any_types_reads_the_same(saved, columns):
    table = pa.table(columns, names=["PERSON_ID", "drug", "start_date", "dose"])
    assert tuples(read_table(saved(table), COLUMNS)) == ROWS


def test_an_id_that_went_through_a_float_is_refused(saved):
    with pytest.raises(InputError, match=r"row 2: person_id .* lost digits"):
        read_table(saved(pa.table({"person_id": [1.0, 1741351032930224901.0]})), COLUMNS)
