"""Whose each row is, and in what order a patient's rows came."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from analytics.data.columns import PATIENT_KEY, column
from analytics.data.row_order import canonical_order, sorted_codes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

# The column of patient ids. None means obs["person_id"] if it exists; False takes rows to be independent.
PatientKey = str | Literal[False] | None

_TIME_KEYS = ("index_date", "hour")


def patient_ids(adata: AnnData, patient_key: PatientKey = None) -> pd.Series | None:
    """Each row's patient, if known. Without ids, rows of one name go together: oversampling makes them."""
    if patient_key is False:
        return None
    if patient_key or PATIENT_KEY in adata.obs:
        return column(adata, patient_key or PATIENT_KEY)
    return None if adata.obs_names.is_unique else adata.obs_names.to_series()


def patient_groups(adata: AnnData, patient_key: PatientKey = None) -> np.ndarray | None:
    """A code 0, 1, ... for each row's patient, or None if no patient is known to have two rows.

    Patients are numbered by sorted id. A row without an id stands alone, and comes after them.
    """
    if (ids := patient_ids(adata, patient_key)) is None:
        return None
    codes = sorted_codes(ids)
    known, is_unknown = codes.max(initial=-1) + 1, codes < 0
    if known + is_unknown.sum() == adata.n_obs:
        return None
    if is_unknown.any():
        codes[is_unknown] = known + canonical_order(adata).among(is_unknown).ranks
    return codes


def patient_numbers(adata: AnnData, patient_key: PatientKey = None) -> np.ndarray:
    """As `patient_groups`, with a number for each row where no patient repeats."""
    groups = patient_groups(adata, patient_key)
    return canonical_order(adata).ranks if groups is None else groups


def time_keys(adata: AnnData, time_key: str | None) -> list[str]:
    """The columns that say when a row was, coarsest first."""
    return [time_key] if time_key else [key for key in _TIME_KEYS if key in adata.obs]


def time_column(adata: AnnData, time_key: str | None) -> pd.Series:
    """Numbers, dates or ordered categories. Other text is refused, since "day 10" sorts before "day 2"."""
    times = column(adata, _required_keys(adata, time_key)[0])
    if times.hasnans:
        raise InputError(f"Some rows have no {times.name!r}, so their order is unknown. Drop them.")
    if times.dtype == "category" and times.cat.ordered:
        return times
    if (times := pd.Series(np.asarray(times), times.index, name=times.name)).dtype.kind in "biufmM":
        return times
    moments = pd.to_datetime(times.astype(str), format="ISO8601", errors="coerce", utc=True)
    if moments.hasnans:
        raise InputError(f"{times.name!r} must hold numbers, ordered categories or dates like 2024-01-31.")
    return moments


def time_order(adata: AnnData, time_key: str | None) -> np.ndarray:
    """The positions of the rows, earliest first."""
    keys = reversed(_required_keys(adata, time_key))
    return np.lexsort([pd.factorize(time_column(adata, key), sort=True)[0] for key in keys])


def _required_keys(adata: AnnData, time_key: str | None) -> list[str]:
    if not (keys := time_keys(adata, time_key)):
        raise InputError("Name the column that orders each patient's rows, with time_key=.")
    return keys
