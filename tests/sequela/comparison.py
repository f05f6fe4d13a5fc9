"""Compares everything that two runs published."""

import pandas as pd

from omop_adapter.schema.all_results import RESULT_VIEWS, RUN_TABLES

WRITTEN_BACK = ("cdm.observation", "cdm.note", "cdm.fact_relationship")
# Lookups hold unrounded numbers and the ids of records, and what they yield is compared elsewhere.
# The ablation is no part of a run.
RESULTS = [name for name, table in RUN_TABLES.items() if name != "adr_lookup" and table.step != "evaluation"]
PUBLISHED = (*RESULTS, *RESULT_VIEWS, "mention", "local_concept", "rejected_record", *WRITTEN_BACK)
# When and by which run a row was made is no part of the answer.
INCIDENTAL = ["run_id", "nlp_date", "nlp_datetime"]


def snapshot(connection, tables=PUBLISHED):
    """Each table in an order that depends only on its content."""
    frames = {}
    for table in tables:
        frame = connection.table(table).drop(columns=INCIDENTAL, errors="ignore")
        floats = list(frame.select_dtypes("floating"))
        order = frame.round(5).sort_values([each for each in frame if each not in floats] + floats).index
        frames[table] = frame.loc[order].reset_index(drop=True)
    return frames


def assert_same(first, second):
    for table in first:
        pd.testing.assert_frame_equal(first[table], second[table], rtol=1e-5, atol=1e-6, obj=table)
