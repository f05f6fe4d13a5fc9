import re

import pyarrow.compute as pc
import pytest

from omop_adapter.errors import InputError
from omop_adapter.loading import check_integrity
from tests.support import rows_of


def published_counts(folder):
    """The counts in a data set's own description."""
    (line,) = re.findall(r"\*\*Counts:\*\* (.*?)\. Header only", (folder / "SOURCE.md").read_text("utf-8"))
    counts = re.findall(r"(?:2b_)?(\w+) (\d[\d,]*\d|\d)", line)
    return {table.lower(): int(count.replace(",", "")) for table, count in counts}


@pytest.mark.parametrize(
    "name",
    [
        "omop-gibleed",
        "omop-mimic-iv-demo",
        "omop-synpuf-50",
        "omop-synthea27nj/Synthea27Nj_5.4.zip",
        "omop-synthea27nj/Synthea27NjParquet_5.4.zip",
    ],
)
def test_tables_hold_the_published_counts(db, shared_data, load, name):
    expected = published_counts(shared_data / name.split("/")[0])
    totals = load(db, shared_data / name)
    assert {table: counts for table, counts in totals.items() if counts[0]} == {
        table: (count, count, 0) for table, count in expected.items()
    }
    assert {table: db.count(f"cdm.{table}") for table in expected} == expected


def test_gibleed_reloads_unchanged_with_its_published_oddities(duck, shared_data, load):
    load(duck, shared_data / "omop-gibleed")
    load(duck, shared_data / "omop-gibleed")
    found = {(row["table"], row["finding"]): row["rows"] for row in check_integrity(duck).to_pylist()}
    no_visit = pc.count(duck.read("cdm.drug_exposure")["visit_occurrence_id"], "only_null").as_py()

    assert duck.count("cdm.drug_exposure") == 67_707
    assert found["drug_exposure", "repeat the key of another row"] == 4384
    assert found["measurement", "repeat the key of another row"] == 2183
    assert found["observation_period", "belong to no person"] == 2649
    assert found["drug_exposure", "point to a visit that is absent"] + no_visit == 67_490
    with pytest.raises(InputError, match="another data set"):
        load(duck, shared_data / "omop-synthea27nj" / "Synthea27Nj_5.4.zip")


def test_csv_and_parquet_give_the_same_rows(duck, shared_data, load):
    columns = {
        "cdm.drug_exposure": "drug_exposure_id drug_concept_id drug_exposure_end_date days_supply",
        "cdm.person": None,
        "cdm.visit_occurrence": None,
        "cdm.measurement": "measurement_id measurement_datetime value_as_number unit_concept_id",
    }
    loaded = []
    for archive in sorted((shared_data / "omop-synthea27nj").glob("*.zip")):
        load(duck, archive, replace=True)
        loaded.append([rows_of(duck, table, names) for table, names in columns.items()])
    assert loaded[0] == loaded[1]
