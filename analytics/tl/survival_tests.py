"""Log-rank tests of whether groups have the same survival."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from lifelines.statistics import StatisticalResult
from lifelines.utils import CensoringType

from analytics.data.patients import PatientKey
from analytics.survival.clustered import robust_logrank
from analytics.survival.counts import logrank_from_counts
from analytics.survival.curve_rows import CurveRows
from analytics.survival.lifetimes import Lifetimes
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData


def logrank_test(
    adata: AnnData,
    duration_col: str,
    event_col: str | None = None,
    *,
    groupby: str,
    weightings: str | None = None,
    t_0: float = -1,
    entry: Any = None,
    weights: Any = None,
    uns_key: str = "logrank_test",
    layer: str | None = None,
    missing: str = "raise",
    patient_key: PatientKey = None,
) -> StatisticalResult:
    """The test that all groups have the same survival, up to the time `t_0` if that is not negative.

    `weightings` stresses early times: "wilcoxon", "tarone-ware" or "peto". Writes `uns[uns_key]`.
    """
    rows = CurveRows(adata, duration_col, event_col, weights, entry, layer, missing, patient_key, groupby)
    groups = {name: rows.lives[members] for name, members in rows.groups().items()}
    result = _logrank(groups, weightings, t_0)
    adata.uns[uns_key] = {
        key: getattr(result, key) for key in ("test_statistic", "degrees_of_freedom", "p_value")
    }
    rows.record("logrank_test", weightings=weightings, t_0=t_0)
    return result


def test_kmf_logrank(
    kmf_A: Any, kmf_B: Any, t_0: float = -1, weightings: str | None = None
) -> StatisticalResult:
    """As `logrank_test`, for two fitted curves. A patient may be in both."""
    fitters = (kmf_A, kmf_B)
    if not all(map(CensoringType.is_right_censoring, fitters)):
        raise InputError("The log-rank test is for right-censored times.")
    patients: list[Any] = [None, None]
    if all(getattr(each, "patient_ids", None) is not None for each in fitters):
        codes, known = pd.factorize(np.concatenate([each.patient_ids for each in fitters]))
        codes = np.where(codes < 0, len(known) + np.arange(len(codes)), codes)
        if len(np.unique(codes)) < len(codes):
            patients = np.split(codes, [len(kmf_A.durations)])
    groups = {
        at: Lifetimes(
            each.durations, each.event_observed.astype(bool), each.weights, each.entry, patients[at]
        )
        for at, each in enumerate(fitters)
    }
    return _logrank(groups, weightings, t_0)


# Its name is ehrapy's, and pytest would collect it from any test module that imports it.
test_kmf_logrank.__test__ = False  # type: ignore[attr-defined]


def _logrank(groups: dict[Any, Lifetimes], weightings: str | None, t_0: float) -> StatisticalResult:
    until = np.inf if t_0 < 0 else t_0
    if is_robust := any(lives.needs_robust_errors for lives in groups.values()):
        test = robust_logrank(groups, weightings, until)
    else:
        counts = {name: lives.counts() for name, lives in groups.items()}
        test = logrank_from_counts(counts, weightings=weightings, until=until)
    return StatisticalResult(
        test.p_value,
        test.statistic,
        test_name=f"{weightings or 'logrank'}_test",
        degrees_of_freedom=test.degrees_of_freedom,
        robust=is_robust,
    )
