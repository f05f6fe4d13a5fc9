import bz2
import gzip
import json
import tarfile
import zipfile

import pytest

from fhir_adapter import is_fhir, projection, staging
from fhir_adapter.intake import batches
from fhir_adapter.reading import documents
from omop_adapter.errors import InputError
from omop_adapter.files.sources import walk
from tests.fhir_adapter.support import (
    bundle,
    coded,
    condition,
    drug_use,
    encounter,
    observation,
    patient,
    prescription,
    ref,
    resource,
)


def text(*resources, **options):
    return "".join(json.dumps(each, **options) + "\n" for each in resources).encode()


def test_any_packing_layout_and_file_name(load_duck, tmp_path):
    files = {
        "single": text(patient(), indent=2),
        "lines.txt": b"\xef\xbb\xbf" + text(condition("1"), condition("2")).replace(b"\n", b"\r\n\r\n"),
        "array.json": text([condition("3"), condition("4")], indent=1),
        "pretty.ndjson": text(bundle(condition("5"), bundle(condition("6"))), indent=1),
        "lines.json.gz": gzip.compress(text(condition("7"), condition("8"))),
        "bundle.bz2": bz2.compress(text(bundle(condition("9"), kind="searchset"))),
        "empty.ndjson": b"",
        "README.md": b"# An export",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("a.ndjson", text(condition("10")))
    with tarfile.open(tmp_path / "more.tgz", "w:gz") as archive:
        archive.add(tmp_path / "array.json", "again.json")
    assert load_duck.paths(tmp_path) == {"Patient": (1, 1), "Condition": (12, 10)}
    assert not is_fhir(next(walk(tmp_path / "README.md")))


def test_a_bad_line_is_set_aside_with_its_place_and_without_its_content(load, tmp_path):
    lines = [
        b'{"resourceType": "Patient", "name": "Secret',
        text(patient(unknownElement=1, name=None) | {"identifier": None}).strip(),
        text(condition(code="Secret")).strip(),
        b'{"secret": 1}',
        b'{"resourceType": "Condition", "id": "\xff"}',
        b'{"resourceType": "Condition", "x": ' + b"[" * 200_000 + b"]" * 200_000 + b"}",
        text(observation(valueQuantity={"value": 1})).strip().replace(b'"value": 1', b'"value": 1e999'),
        text(
            bundle({"resource": 5}, condition("2", onsetDateTime="Secret"), condition("3"), {"request": 1})
        ).strip(),
        text(condition("4", code=coded("nul\0", "'); --\0"))).strip(),
    ]
    (tmp_path / "a.ndjson").write_bytes(b"\n".join(lines))
    counts = load.paths(tmp_path / "a.ndjson")
    reasons = load.reasons()
    assert set(reasons) == {f"line {n}" for n in (1, 3, 4, 5, 6, 7)} | {
        f"line 8, entry {n}" for n in (1, 2, 4)
    }
    assert "$.code" in reasons["line 3"] and "nested deeper" in reasons["line 6"]
    assert "secret" not in str(reasons).lower()
    assert sum(kept for _, kept in counts.values()) == 3
    assert len(load.rows("condition_occurrence")) == 2


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", text(bundle(patient(), condition()), indent=1)[:-40], "not valid JSON"),
        ("cut.json", text(bundle(patient(), condition()))[:-40], "not valid JSON"),
        ("empty.json", b"", "not valid JSON"),
        ("page.ndjson", b"<html>\n<p>Sign in</p>\n", "no line is valid JSON"),
        ("deep.json", b"[" * 200_000, "nested deeper"),
        ("cut.ndjson.gz", gzip.compress(text(*(condition(str(n)) for n in range(500))))[:-30], "cut short"),
    ],
    ids=["pretty", "minified", "empty", "html", "deep", "gzip"],
)
def test_an_unreadable_file_stops_the_load(load_duck, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_duck.paths(tmp_path / name)


def test_stated_limits(load_duck, tmp_path, monkeypatch):
    nested = patient()
    for _ in range(9):
        nested = bundle(nested)
    assert load_duck(nested) == {"Bundle": (1, 0)}

    monkeypatch.setattr(documents, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match="line 2 is longer than"):
        load_duck(patient(), patient("x" * 1000))
    monkeypatch.setattr(documents, "BUNDLE_PIECE_BYTES", 1000)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 5000)
    with pytest.raises(InputError, match="holds a resource of more than"):
        load_duck(patient("x" * 9000))


def test_another_release_is_named(load_duck):
    load_duck(
        prescription(medicationCodeableConcept=None, medication={"concept": coded("1191")}),
        encounter(period=None, actualPeriod={"start": "2020"}),
        condition(clinicalStatus="active"),
        drug_use("MedicationStatement", "1", taken="n", effectiveDateTime="2020"),
        *[resource("MedicationOrder", "1", {}, {})] * 2,
    )
    releases = [reason.split()[2] for _, reason in sorted(load_duck.reasons().items())]
    assert releases == ["R5;", "R5;", "STU3;", "STU3;", "DSTU2;", "DSTU2;"]


def test_validation_on_request(load_duck):
    resources = patient(), condition(), condition("2", secretElement="x"), observation(status=None)
    assert load_duck(*resources) == {"Patient": (1, 1), "Condition": (2, 2), "Observation": (1, 1)}
    assert load_duck(*resources, validate=True) == {
        "Patient": (1, 1),
        "Condition": (2, 1),
        "Observation": (1, 0),
    }
    assert "not valid FHIR R4B: secretElement" in load_duck.reasons()["line 3"]


@pytest.mark.slow
def test_large_input_in_pieces_on_several_cores_gives_the_same_rows(load, tmp_path, monkeypatch):
    people = [patient(str(n)) for n in range(8)]
    facts = [condition(str(n), subject=ref(f"Patient/{n % 9}")) for n in range(60)]
    lines = load.write(*facts[:30], *people)
    whole = tmp_path / "export" / "bundle.json"
    whole.write_bytes(text(bundle(*facts[30:45], bundle(*facts[45:50]), *facts[50:]), indent=1))
    expected = load.paths(lines, whole), load.reasons(), load.snapshot()

    monkeypatch.setattr(staging, "PARALLEL_BYTES", 1)
    monkeypatch.setattr(staging, "available_workers", lambda: 3)
    monkeypatch.setattr(batches, "BATCH_ROWS", 7)
    monkeypatch.setattr(projection, "ROWS_AT_ONCE", 40)
    monkeypatch.setattr(documents, "BUNDLE_PIECE_BYTES", 1500)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", whole.stat().st_size - 1)
    assert (load.paths(lines, whole), load.reasons(), load.snapshot()) == expected

    whole.write_bytes(b"{")
    with pytest.raises(InputError, match=r"bundle\.json: is not valid JSON"):
        load.paths(lines, whole)
