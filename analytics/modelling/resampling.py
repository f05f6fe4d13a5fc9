"""Sums, bootstraps, folds and shuffles that keep each patient's rows together.

`patients` is a code from 0 for each row, or None if every row is another patient.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from analytics.data.groups import indicator
from omop_adapter.errors import InputError


def patient_codes(patients: np.ndarray | None, rows: int) -> np.ndarray:
    return np.arange(rows) if patients is None else patients


def sums_by_patient(values: np.ndarray, patients: np.ndarray | None) -> np.ndarray:
    if patients is None:
        return values
    return indicator(patients, patients.max() + 1) @ values


def sandwich(influence: np.ndarray, patients: np.ndarray | None) -> np.ndarray:
    """The covariance of estimates, from how far each row moves them."""
    sums = sums_by_patient(influence, patients)
    return sums.T @ sums


def bootstrap_counts(
    patients: np.ndarray | None, rows: int, replicates: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """How often each row is drawn, in each resample of patients."""
    codes = patient_codes(patients, rows)
    count = codes.max() + 1
    for _ in range(replicates):
        yield np.bincount(random.integers(count, size=count), minlength=count)[codes]


def folds(patients: np.ndarray | None, rows: int, count: int, random: np.random.Generator) -> np.ndarray:
    """The fold of each row."""
    codes = patient_codes(patients, rows)
    people = len(np.unique(codes))
    if not 2 <= count <= people:
        raise InputError(f"There must be between 2 and {people:,} folds, as there are patients, not {count}.")
    return (random.permutation(people) % count)[np.unique(codes, return_inverse=True)[1]]


def shuffled_rows(patients: np.ndarray | None, rows: int, random: np.random.Generator) -> np.ndarray:
    """For each row, the like row of one random patient, whose rows are used again if they run out."""
    if patients is None:
        return random.permutation(rows)
    sizes, order = np.bincount(patients), np.argsort(patients, kind="stable")
    starts, donors = sizes.cumsum() - sizes, random.permutation(len(sizes))[patients]
    nth_row = np.argsort(order) - starts[patients]
    return order[starts[donors] + nth_row % sizes[donors]]
