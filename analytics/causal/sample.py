"""The treatment, outcome and covariates of a causal question, as checked arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from analytics.data import require_varying
from analytics.data.checks import listed
from analytics.data.patients import PatientKey
from analytics.modelling.checks import require_covariates
from analytics.modelling.design import Covariates, as_formula, design_matrix
from analytics.modelling.formulas import Formula
from analytics.modelling.rows import Rows, flags, model_rows, numbers, warn
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

MOST_CORRELATION = 0.9


class CovariateMirrorsTreatment(InputError):
    """Some covariates nearly equal the treatment. `offenders` has each one's `correlation` with it."""

    def __init__(self, treatment: str, offenders: pd.DataFrame) -> None:
        super().__init__(
            f"{listed(offenders.index)} nearly equals the treatment {treatment!r} (correlation over "
            f"{MOST_CORRELATION}), so no treated and untreated rows are alike. Leave out what records the "
            "treatment itself, or keep only the rows that could have had either."
        )
        self.offenders = offenders


@dataclass(frozen=True)
class Sample:
    """`covariates` and `instruments` are standardised."""

    treatment: np.ndarray
    outcome: np.ndarray
    covariates: np.ndarray
    instruments: np.ndarray
    patients: np.ndarray | None

    def __len__(self) -> int:
        return len(self.treatment)

    @property
    def is_treated(self) -> np.ndarray:
        return self.treatment == 1

    @property
    def varies(self) -> bool:
        return bool(np.ptp(self.treatment))

    @property
    def arms(self) -> list[np.ndarray]:
        """Which rows are treated, and which are not. A dose has no arms."""
        is_flag = np.array_equal(self.treatment, self.is_treated)
        return [self.is_treated, ~self.is_treated] if is_flag else []

    def count_patients(self, is_chosen: np.ndarray) -> int:
        return int(
            np.count_nonzero(is_chosen if self.patients is None else np.bincount(self.patients[is_chosen]))
        )

    def resampled(self, counts: np.ndarray) -> Sample:
        return self.take(np.repeat(np.arange(len(self)), counts))

    def take(self, rows: np.ndarray) -> Sample:
        """These rows. Copies of a row stay with its patient, so that no fold holds what another has."""
        arrays = (each[rows] for each in (self.treatment, self.outcome, self.covariates, self.instruments))
        return Sample(*arrays, patients=rows if self.patients is None else self.patients[rows])  # type: ignore[misc]

    def with_covariate(self, values: np.ndarray) -> Sample:
        return replace(self, covariates=np.column_stack([self.covariates, values]))


@dataclass(frozen=True)
class Question:
    """A sample and where it came from, both in canonical order.

    `excluded` names covariates of the treatment's own concept.
    """

    treatment: str
    outcome: str | None
    formula: Formula
    rows: Rows
    sample: Sample
    feature_names: list[str]
    excluded: list[str]


def pose(
    adata: AnnData,
    treatment: str,
    outcome: str | None,
    covariates: Covariates,
    layer: str | None,
    missing: str,
    patient_key: PatientKey,
    *,
    instruments: Sequence[str] = (),
    is_binary: bool = True,
) -> Question:
    formula = as_formula(adata, covariates)
    roles = [treatment, *([outcome] if outcome else []), *instruments]
    if twice := [name for name in roles if [*roles, *formula.covariates].count(name) > 1]:
        raise InputError(f"{twice[0]!r} can be only one of treatment, outcome, instrument and covariate.")
    excluded = [name for name in _same_concept(adata, treatment) if name in formula.covariates]
    if excluded:
        warn(f"{listed(excluded)} is of the treatment's own concept, and is left out of the covariates.")
        formula = formula.without(excluded)

    rows = model_rows(
        adata,
        [*roles, *formula.covariates],
        layer=layer,
        missing=missing,
        patient_key=patient_key,
        outcomes=[treatment, outcome],
    ).in_canonical_order(adata)
    table = rows.table
    require_covariates(table)
    given = (flags if is_binary else numbers)(table[treatment], "treatment").astype(float)
    design = design_matrix(table, formula)
    standard = _standardised(design)
    if not instruments:
        _refuse_mirrors(treatment, given, standard, design.columns)
    observed = numbers(table[outcome], "outcome") if outcome else np.zeros(len(table))
    levers = _standardised(design_matrix(table, Formula.of(instruments)))
    sample = Sample(given, observed, standard, levers, rows.patients)
    return Question(treatment, outcome, formula, rows, sample, list(design.columns), excluded)


def _same_concept(adata: AnnData, treatment: str) -> list[str]:
    """The features of the treatment's concept. The store counts a drug's products under its ingredient."""
    if "concept_id" not in adata.var or treatment not in adata.var_names or treatment in adata.obs:
        return []
    concepts = adata.var["concept_id"].fillna(0)
    return list(concepts.index[(concepts == concepts[treatment]) & (concepts != 0)])


def _standardised(design: pd.DataFrame) -> np.ndarray:
    values = np.array(design.to_numpy(float), order="F")
    require_varying(values, design.columns)
    values -= values.mean(axis=0)
    values /= np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
    return values


def _refuse_mirrors(treatment: str, given: np.ndarray, standard: np.ndarray, names: pd.Index) -> None:
    correlation = pd.Series(given @ standard / (len(given) * given.std()), names, name="correlation")
    offenders = correlation[correlation.abs() > MOST_CORRELATION]
    if len(offenders):
        raise CovariateMirrorsTreatment(treatment, offenders.to_frame())
