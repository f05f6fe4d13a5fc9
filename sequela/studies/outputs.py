"""Stores the labels and scores that a study names as its outputs, and writes them back."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analytics.data.groups import group_name
from analytics.data.results import named_column
from omop_adapter.errors import InputError
from omop_adapter.schema.results.studies import StudyLabel
from omop_adapter.write_back.labels import LabelWriter
from sequela.studies.definition import Output, Study
from sequela.studies.records import Records

if TYPE_CHECKING:
    from anndata import AnnData

MOST_COHORTS = 200
_LARGEST_SCORE = 1e30


def write_output(records: Records, study: Study, output: Output, adata: AnnData, schema: str) -> str:
    """Return what was written, in words."""
    labels = _labels(adata, output, is_from_store=not study.is_from_file)
    records.add(StudyLabel, labels.assign(output_name=output.title))
    words = [f"{output.title}: {len(labels):,} of {adata.n_obs:,} rows have a value"]
    if output.cohorts or output.observations:
        writer = LabelWriter(records.db, records.run_id, study.name, output.title)
        if undated := len(labels) - writer.count:
            words.append(f"{undated:,} have no date and were not written back")
        if output.cohorts:
            words.append(f"{writer.write_cohorts():,} cohorts in schema {records.db.results_schema}")
        if output.observations:
            writer.write_observations(schema, _explanation(study, output))
            words.append(f"{writer.count:,} observations with notes in schema {schema}")
    return "; ".join(words) + "."


def _labels(adata: AnnData, output: Output, is_from_store: bool) -> pd.DataFrame:
    values = named_column(adata, output.column)
    labels = pd.DataFrame({"row_name": adata.obs_names}, adata.obs_names)
    if is_number := pd.api.types.is_numeric_dtype(values):
        labels["value_as_number"] = values.to_numpy(float, na_value=np.nan)
        if (labels["value_as_number"].abs() > _LARGEST_SCORE).any():
            raise InputError(f"{output.column!r} has values that are infinite, or beyond {_LARGEST_SCORE:g}.")
    if output.cohorts and values.nunique() > MOST_COHORTS:
        raise InputError(f"{output.column!r} has over {MOST_COHORTS} different values, too many for cohorts.")
    if output.cohorts or not is_number:
        labels["value_as_string"] = [group_name(each) for each in values]
    if is_from_store:
        for key in ("person_id", "index_date"):
            labels[key] = named_column(adata, key).array
        labels["index_date"] = pd.to_datetime(labels["index_date"].astype(object)).dt.date
        if "visit_occurrence_id" in adata.obs:
            labels["visit_occurrence_id"] = adata.obs["visit_occurrence_id"].array
    # Sampling with replacement repeats rows, under new names.
    identity = labels.columns.intersection(["person_id", "index_date", "visit_occurrence_id"])
    return labels[values.notna().to_numpy()].drop_duplicates(list(identity) or "row_name")


def _explanation(study: Study, output: Output) -> str:
    sentences = (
        output.description,
        f'From the study "{study.title}" ({study.name}).',
        "It is dated at the index date, and may rest on later records.",
        "Computed by Sequela, research software; no clinician has confirmed it.",
    )
    return " ".join(filter(None, sentences))
