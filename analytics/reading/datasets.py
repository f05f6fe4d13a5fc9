"""Well-known public data sets, read from a local folder. Nothing is downloaded.

Each loader takes the published file, or any folder that has it at or below its top.
"""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import CATEGORICAL
from analytics.data.columns import PATIENT_KEY, Names, as_names
from analytics.reading.sources import from_text
from analytics.reading.tables import assemble, read_table
from omop_adapter.errors import InputError
from omop_adapter.files.layout import headerless_layout
from omop_adapter.files.sources import walk
from omop_adapter.files.tabular import one_source

__all__ = ["diabetes_130", "heart_disease", "lalonde", "mimic_2", "nhefs", "physionet2012"]

_DIABETES_CODES = (
    "admission_type_id", "discharge_disposition_id", "admission_source_id", "diag_1", "diag_2", "diag_3",
)  # fmt: skip
_HEART_COLUMNS = (
    "age", "sex", "cp", "trestbps", "chol", "fbs", "restecg",
    "thalach", "exang", "oldpeak", "slope", "ca", "thal", "num",
)  # fmt: skip
_ADMISSION_FACTS = ["Age", "Gender", "Height", "ICUType"]
_ICU_TYPES = ["Coronary care", "Cardiac surgery recovery", "Medical", "Surgical"]


def diabetes_130(folder: str | Path, *, columns_obs_only: Names = None) -> AnnData:
    """101,766 stays of people with diabetes (Strack et al. 2014), from `diabetic_data.csv`, zipped or not.

    Rows are named by encounter, and `obs["person_id"]` is the patient. Coded columns are categorical.
    """
    return read_table(
        _find(folder, "diabetic_data.csv*"),
        index_column="encounter_id",
        patient_column="patient_nbr",
        columns_obs_only=columns_obs_only,
        feature_types=dict.fromkeys(_DIABETES_CODES, CATEGORICAL),
    )


def mimic_2(folder: str | Path, *, columns_obs_only: Names = None) -> AnnData:
    """The 1,776 patients of the MIMIC-II arterial catheter study, from `full_cohort_data.csv`.

    `censor_flg` is 1 for a patient who did not die: the reverse of an event flag.
    """
    return read_table(_find(folder, "full_cohort_data.csv*"), columns_obs_only=columns_obs_only)


def heart_disease(folder: str | Path, *, columns_obs_only: Names = None) -> AnnData:
    """The 303 UCI Cleveland patients, from `processed.cleveland.data`. `num` above 0 is disease."""
    source = one_source(_find(folder, "processed.cleveland.data"))
    raw = from_text(source, headerless_layout(source, _HEART_COLUMNS, ","))
    types = dict.fromkeys(("cp", "restecg", "slope", "thal"), CATEGORICAL)
    return assemble(raw, columns_obs_only=columns_obs_only, feature_types=types)


def nhefs(folder: str | Path, *, complete: bool = True, columns_obs_only: Names = None) -> AnnData:
    """NHEFS smokers (Hernan and Robins): the 1,566 weighed again in 1982, or all 1,629."""
    path = _find(folder, "nhefs_complete.csv" if complete else "nhefs.csv")
    return read_table(path, index_column="seqn", columns_obs_only=columns_obs_only)


def lalonde(folder: str | Path, *, controls: str = "experiment", columns_obs_only: Names = None) -> AnnData:
    """The NSW job training experiment (Dehejia and Wahba), with its own controls or those of "cps"."""
    if controls not in ("experiment", "cps"):
        raise InputError(f"controls must be 'experiment' or 'cps', not {controls!r}.")
    people = pd.read_csv(_find(folder, "nsw_mixtape.csv"))
    if controls == "cps":
        survey = pd.read_csv(_find(folder, "cps_mixtape.csv"))
        people = pd.concat([people[people["treat"] == 1], survey], ignore_index=True)
    return read_table(people, columns_obs_only=["data_id", *as_names(columns_obs_only)])


def physionet2012(folder: str | Path, *, hourly: bool = False, columns_obs_only: Names = None) -> AnnData:
    """The 4,000 ICU stays of PhysioNet Challenge 2012, from `set-a` (packed or not) and `Outcomes-a.txt`.

    A row holds the means of a stay's first 48 hours or, if `hourly`, of each `obs["hour"]` with a value.
    Outcomes are in `obs`. The set's -1 is read as missing; its impossible values are left in.
    """
    files = [source for source in walk(_find(folder, "set-a*")) if source.filename.endswith(".txt")]
    lines = []
    for source in files:
        with source.open() as stream:
            stay = source.filename.removesuffix(".txt").encode()
            lines.append((b"\n%b," % stay).join([b"", *stream.read().splitlines()[1:]]))
    values = pd.read_csv(
        io.BytesIO(b"".join(lines)),
        names=[PATIENT_KEY, "time", "name", "value"],
        dtype={"time": "category", "name": "category"},
    )
    values["value"] = values["value"].replace(-1, np.nan)
    values["hour"] = values["time"].map(lambda time: min(int(time[:2]), 47)).astype(int) if hourly else 0

    means = values.groupby([PATIENT_KEY, "hour", "name"], observed=True)["value"].mean().unstack()
    means = means.set_axis(list(means.columns), axis=1).drop(columns="RecordID")
    means[_ADMISSION_FACTS] = means[_ADMISSION_FACTS].groupby(PATIENT_KEY).transform("first")
    means["ICUType"] = pd.Categorical.from_codes(means["ICUType"].fillna(0).astype(int) - 1, _ICU_TYPES)
    outcomes = pd.read_csv(_find(folder, "Outcomes-a.txt"), index_col="RecordID", na_values=[-1])
    table = means.reset_index().join(outcomes, on=PATIENT_KEY)
    return read_table(
        table if hourly else table.drop(columns="hour"),
        index_column=None if hourly else PATIENT_KEY,
        columns_obs_only=[*outcomes, *["hour"] * hourly, *as_names(columns_obs_only)],
    )


def _find(folder: str | Path, pattern: str) -> Path:
    top = Path(folder).expanduser()
    if top.is_file():
        return top if top.match(pattern) else _find(top.parent, pattern)
    if found := min(top.rglob(pattern), key=lambda path: (len(path.parts), path), default=None):
        return found
    raise InputError(f"{folder}: holds no {pattern.rstrip('*')}. Download the set and give its folder.")
