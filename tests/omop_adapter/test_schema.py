import csv

import pyarrow as pa

from omop_adapter.schema.all_results import RESULT_TABLES, RESULT_VIEWS
from omop_adapter.schema.cdm import CDM_TABLES

TYPES = {"integer": pa.int64(), "float": pa.float64(), "date": pa.date32(), "datetime": pa.timestamp("us")}


def test_the_cdm_is_as_ohdsi_specifies_it(shared_data):
    with (shared_data / "omop-cdm-spec/OMOP_CDMv5.4_Field_Level.csv").open(encoding="latin-1") as file:
        specified = {}
        for row in csv.DictReader(file):
            column = (
                row["cdmFieldName"].strip('"').lower(),
                TYPES.get(row["cdmDatatype"].lower(), pa.string()),
            )
            specified.setdefault(row["cdmTableName"].lower(), []).append(
                (*column, row["isRequired"] == "Yes")
            )
    assert specified == {
        name: [(each.name, each.type, each.name in model.required_columns()) for each in model.arrow_schema()]
        for name, model in CDM_TABLES.items()
    }


def test_every_result_table_and_column_is_described():
    for name, model in (RESULT_TABLES | RESULT_VIEWS).items():
        assert model.__doc__, name
        assert [column for column, field in model.model_fields.items() if not field.description] == [], name


def test_views_have_their_declared_columns(db):
    for name, view in RESULT_VIEWS.items():
        assert db.read(f"results.{name}").schema == view.arrow_schema()
