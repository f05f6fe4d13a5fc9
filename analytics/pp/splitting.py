"""Splits rows so that no patient is on both sides."""

from __future__ import annotations

import numpy as np
import pandas as pd
from anndata import AnnData

from analytics.data import column, record_step, require_result, working_copy
from analytics.data.patients import PatientKey, patient_numbers
from omop_adapter.errors import InputError

TRAIN, TEST = "train", "test"


def split_by_patient(
    adata: AnnData,
    test_size: float = 0.25,
    *,
    stratify: str | None = None,
    patient_key: PatientKey = None,
    key_added: str = "split",
    random_state: int = 0,
    copy: bool = False,
) -> AnnData | None:
    """Write "train" or "test" to `obs[key_added]`, the same for all rows of a patient.

    About `test_size` of the rows are for testing, as are that share of each category of `stratify`.
    Patients are `obs[patient_key]`, or else `obs["person_id"]`; without either, each row is one.
    """
    if not 0 < test_size < 1:
        raise InputError(f"test_size is a share between 0 and 1, not {test_size!r}.")
    classes = np.zeros(adata.n_obs) if stratify is None else column(adata, stratify).to_numpy()
    shares = np.array([1 - test_size, test_size])
    folds = patient_folds(patient_numbers(adata, patient_key), classes, shares, random_state)
    if len(np.unique(folds)) < 2:
        raise InputError(f"There are too few patients to keep {test_size:g} of the rows for testing.")
    adata = working_copy(adata, copy)
    adata.obs[key_added] = pd.Categorical.from_codes(folds, [TRAIN, TEST])
    settings = {"test_size": test_size, "stratify": stratify, "patient_key": patient_key}
    record_step(adata, "split_by_patient", **settings, key_added=key_added, random_state=random_state)
    return adata if copy else None


def patient_folds(patients: np.ndarray, classes: np.ndarray, shares: np.ndarray, seed: int) -> np.ndarray:
    """Each row's fold. Folds get these shares of the rows, among the patients of each class."""
    codes = pd.factorize(classes, sort=True, use_na_sentinel=False)[0]
    # A patient with several classes goes by the rarest, which is the hardest to share out.
    rarity = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]
    table = pd.Series(rarity).groupby(patients).agg(["max", "size"])
    random = np.random.default_rng(seed)
    table = table.iloc[random.permutation(len(table))]
    sizes = table.groupby("max")["size"]
    # A random point among a patient's rows, so that a class of one is not always in the same fold.
    place = (sizes.cumsum() - table["size"] * (1 - random.random(len(table)))) / sizes.transform("sum")
    return np.searchsorted(np.cumsum(shares)[:-1], place.sort_index().to_numpy())[patients]


def rows_in(adata: AnnData, split_key: str | None, side: str) -> np.ndarray:
    """Whether each row is on this side of a split. Without a split, all are."""
    if split_key is None:
        return np.ones(adata.n_obs, bool)
    chosen = require_result(adata.obs, split_key, "sq.pp.split_by_patient").isin([side]).to_numpy()
    if not chosen.any():
        raise InputError(f"No row of obs[{split_key!r}] is {side!r}. Run sq.pp.split_by_patient.")
    return chosen
