"""`sequela load` on Synthea resources, beside the time that parsers take only to parse them.

    python -m benchmarks.load_fhir [--resources N] [--postgres-share SHARE] [--bundles FOLDER]

The input is Synthea's bundles, copied under new ids until there are enough, as bundles and as NDJSON.
"""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import msgspec

from benchmarks.harness import measure, sequela, show
from omop_adapter.files.sources import walk
from tests.postgres import running_server

SYNTHEA = Path(__file__).resolve().parents[2] / "shared" / "data" / "fhir-synthea-bundles"
UUID_START = re.compile(rb'(?<=["/:])[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-)')
SAMPLE_EVERY = 15

PARSE_ONLY = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).iterdir():
    with path.open("rb") as file:
        for text in file if path.suffix == ".ndjson" else [file.read()]:
            json.loads(text)
"""


def read_bundles(folder: Path) -> list[bytes]:
    bundles = []
    for source in walk(folder):
        if source.filename.endswith(".json"):
            with source.open() as stream:
                bundles.append(stream.read())
    return bundles


def as_ndjson(bundles: list[bytes]) -> dict[str, list[bytes]]:
    """The same resources as a bulk export has them: lines by type, with relative references."""
    lines = defaultdict(list)
    for text in bundles:
        entries = msgspec.json.decode(text)["entry"]
        types = {each["fullUrl"].encode(): each["resource"]["resourceType"].encode() for each in entries}
        for entry in entries:
            line = re.sub(
                rb'(?<="reference":")urn:uuid:([^"]+)',
                lambda found, types=types: types.get(found[0], b"Resource") + b"/" + found[1],
                msgspec.json.encode(entry["resource"]),
            )
            lines[entry["resource"]["resourceType"]].append(line + b"\n")
    return lines


def write_copies(texts: dict[str, bytes], folder: Path, copies: int) -> Path:
    """Each copy's UUIDs begin with its number."""
    folder.mkdir()
    for name, text in texts.items():
        parts = UUID_START.split(text)
        for copy in range(copies):
            (folder / f"{copy}-{name}").write_bytes((b"%04x" % copy).join(parts))
    return folder


def fhir_resources_seconds(lines: dict[str, list[bytes]]) -> float:
    """What fhir.resources would take on these lines, scaled from a sample."""
    from fhir.resources.R4B import get_fhir_model_class

    models = {name: get_fhir_model_class(name) for name in lines}
    for name, model in models.items():
        model.model_validate_json(lines[name][0])
    sample = [(name, line) for name in lines for line in lines[name]][::SAMPLE_EVERY]
    started = time.perf_counter()
    for name, line in sample:
        models[name].model_validate_json(line)
    return (time.perf_counter() - started) * SAMPLE_EVERY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=1_000_000)
    parser.add_argument("--postgres-share", type=float, default=0.33, help="share of the input; 0 to skip")
    parser.add_argument("--bundles", type=Path, default=SYNTHEA, help="Synthea R4 output to copy")
    options = parser.parse_args()

    bundles = read_bundles(options.bundles)
    lines = as_ndjson(bundles)
    per_copy = sum(map(len, lines.values()))
    copies = -(-options.resources // per_copy)
    ndjson = {f"{name}.ndjson": b"".join(lines[name]) for name in lines}
    forms = {"NDJSON": ndjson, "bundles": {f"{n}.json": text for n, text in enumerate(bundles)}}
    validating = fhir_resources_seconds(lines) * copies

    rows = []
    for form, texts in forms.items():
        with tempfile.TemporaryDirectory() as scratch:
            files = write_copies(texts, Path(scratch, "input"), copies)
            parsing = measure(sys.executable, "-c", PARSE_ONLY, files).seconds
            ours = sequela("load", files, "--db", Path(scratch, "load.duckdb"))
        costs = f"{copies * per_copy:,}", ours.seconds, ours.cpu_seconds, round(ours.peak_megabytes)
        rows.append((f"{form}, DuckDB", *costs, "json.loads", parsing, ours.seconds / parsing, "<= 1.5"))
        rows.append(
            ("", "", "", "", "", "fhir.resources (sampled)", validating, ours.seconds / validating, "< 0.1")
        )

    if options.postgres_share:
        copies = max(round(copies * options.postgres_share), 1)
        with tempfile.TemporaryDirectory() as scratch, running_server(durable=True) as server:
            files = write_copies(ndjson, Path(scratch, "input"), copies)
            duckdb = sequela("load", files, "--db", Path(scratch, "load.duckdb")).seconds
            ours = sequela("load", files, "--db", server.new_database())
        costs = f"{copies * per_copy:,}", ours.seconds, ours.cpu_seconds, round(ours.peak_megabytes)
        rows.append(("NDJSON, PostgreSQL", *costs, "DuckDB", duckdb, ours.seconds / duckdb, "<= 5"))

    header = "Load", "Resources", "Seconds", "CPU", "Peak MB", "Peer", "Seconds", "Ours / peer", "Target"
    show("Loading FHIR", header, rows)


if __name__ == "__main__":
    main()
