"""Small files that describe huge ones. As a script, it reads them all under a cap on memory and time."""

import bz2
import gzip
import io
import json
import resource
import struct
import sys
import tarfile
import zipfile
from base64 import b64encode
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from dst.adr.knowledge.formats import read_leaflets
from fhir_adapter.intake import FileReader, Recorder, Task
from omop_adapter.errors import InputError
from omop_adapter.files.sources import walk
from omop_adapter.files.tabular import Column, TableFile, one_source, read_table
from omop_adapter.notes.obo import read_obo

MIB = 2**20
MEMORY_BYTES = 2048 * MIB
CPU_SECONDS = 120


def repeated(opening, unit, mebibytes, closing=b""):
    """gzip members may follow one another, so one is packed and then repeated."""
    block = gzip.compress(unit * (MIB // len(unit)))
    return gzip.compress(opening) + block * mebibytes + gzip.compress(closing)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def nested_zips():
    content = bytes(MIB)
    for _ in range(4):
        content = zipped(
            {f"{number}.zip" if len(content) < MIB else f"{number}": content for number in range(30)}
        )
    return content


def zip_that_understates_its_bzip2():
    content = bytearray(zipped({"a.csv": bz2.compress(bytes(8 * MIB)) * 1000}, zipfile.ZIP_STORED))
    struct.pack_into("<H", content, content.rindex(b"PK\x01\x02") + 10, zipfile.ZIP_BZIP2)
    return content


def tar_of(size, members):
    entry = tarfile.TarInfo("a.csv")
    entry.size = size * MIB
    if members > 1:
        return repeated(b"", entry.tobuf(), members // 2048, bytes(1024))
    return repeated(entry.tobuf(), b"\0", size, bytes(1024))


def workbook_with_far_corners():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CL1048576"] = "x"
    book.save(packed := io.BytesIO())
    return packed.getvalue()


def parquet_of(cells, copies):
    table = pa.table({"drug": cells})
    with pq.ParquetWriter(
        packed := io.BytesIO(), table.schema, compression="zstd", store_schema=False
    ) as writer:
        for _ in range(copies):
            writer.write_table(table)
    return packed.getvalue()


def one_long_text_in_every_row():
    return parquet_of(pa.DictionaryArray.from_arrays(pa.array([0] * 100_000, pa.int32()), ["x" * 900_000]), 1)


def line_of(resource_type, **elements):
    return json.dumps(
        {"resourceType": resource_type, "subject": {"reference": "Patient/1"}, **elements}
    ).encode()


def table(path):
    return read_table(path, ["drug"]).num_rows


def table_leniently(path):
    file = TableFile(one_source(path))
    file.select([Column("drug")])
    return sum(len(batch.refused) for batch in file.batches())


def fhir(path):
    """The reasons for what was set aside."""
    reasons = []

    def emit(kind, rows):
        reasons.extend(rows["reason"].to_pylist() if kind == "rejected" else [])

    recorder = Recorder(emit, 1, iter(range(2, 10**9)), None)
    FileReader(recorder).read(Task(one_source(path), 1))
    recorder.batches.flush()
    return reasons


def files(path):
    return len(list(walk(path)))


PATIENT = b'{"resourceType":"Patient","x":'
EXPANDS = "expands to more than 256 MiB"
UNCLOSED_TAGS = {"contentType": "text/html", "data": b64encode(b"a<![x]>" + b"<a <!" * 10**5).decode()}
# By file name: its content, its reader, and words from the refusal or the result.
CASES = {
    "rows.csv.gz": (lambda: repeated(b"drug\n", b"a\n", 1000), table, EXPANDS),
    "blank.ndjson.gz": (lambda: repeated(b"", b"\n", 1000), fhir, EXPANDS),
    "nested.zip": (nested_zips, files, EXPANDS),
    "understated.zip": (zip_that_understates_its_bzip2, table, EXPANDS),
    "large.tgz": (lambda: tar_of(1000, 1), files, EXPANDS),
    "crowded.tgz": (lambda: tar_of(0, 100_000), files, EXPANDS),
    "corners.xlsx": (workbook_with_far_corners, table, "more than 2,048 MiB"),
    "shared.parquet": (one_long_text_in_every_row, table, EXPANDS),
    "empty.parquet": (lambda: parquet_of(pa.nulls(10**6, pa.int64()), 40), table, EXPANDS),
    "header.csv.gz": (lambda: repeated(b"", b"a", 40), table, "first line is longer than 1 MiB"),
    "wide.csv": (lambda: b"drug" + b",a" * 200_000, table, "more than 100,000 columns"),
    "short.csv": (lambda: b"drug" + b",a" * 50_000 + b"\na" * 50_000, table, "has 1 fields"),
    "field.csv.gz": (lambda: repeated(b"drug,x\na,", b"a", 100), table, "longer than 32 MiB"),
    "quotes.csv": (lambda: b"drug,x\n" + b'a","b\n' * 50_000, table_leniently, "50000"),
    "pairs.csv.gz": (lambda: repeated(b"drug,reaction\n", b"a,b\n", 100), read_leaflets, "2,000,000 rows"),
    "label.txt.gz": (lambda: repeated(b"", b"rash\n", 100), read_leaflets, "larger than 32 MiB"),
    "labels.json": (lambda: b"[" * 10**6, read_leaflets, "not valid JSON"),
    "line.obo.gz": (lambda: repeated(b"[Term]\nid: ", b"a", 100), read_obo, "longer than 1,000,000"),
    "line.ndjson.gz": (lambda: repeated(PATIENT + b"1}\n", b"AAAA", 100), fhir, "longer than 64 MiB"),
    "values.json.gz": (lambda: repeated(b'{"x":[', b"[],", 200, b"[]]}"), fhir, "average under 6 bytes"),
    "junk.ndjson.gz": (lambda: repeated(b"", b"x\n", 100), fhir, "no line is valid JSON"),
    "deep.ndjson": (lambda: PATIENT + b"1}\n" + PATIENT + b"[" * 10**6, fhir, "nested deeper"),
    "spaces.ndjson": (lambda: line_of("Observation", valueString=" " * 10**6), fhir, "[]"),
    "tags.ndjson": (lambda: line_of("DiagnosticReport", presentedForm=[UNCLOSED_TAGS]), fhir, "[]"),
}


def main(folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for name, (content, read, _) in CASES.items():
        (path := folder / name).write_bytes(content())
        try:
            outcome = read(path)
        except InputError as error:
            outcome = error
        print(json.dumps([name, str(outcome)]), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
