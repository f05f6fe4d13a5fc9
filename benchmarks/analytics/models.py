"""Regression, survival and causal models."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.analytics.cases import Case, Library

COVARIATES = [f"x{at}" for at in range(10)]
TERMS = " + ".join(["drug", *COVARIATES])
_EFFECT = 2


def cohort(library: Library, rows: int) -> Any:
    """Confounded treatment, which adds `_EFFECT` to the stay, and times in whole days."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, len(COVARIATES))), columns=COVARIATES)
    severity = table[COVARIATES[:4]].sum(axis=1) / 2
    table["drug"] = (random.logistic(size=rows) < 0.7 * severity).astype(float)
    table["stay"] = 5 + _EFFECT * table["drug"] + severity + random.normal(size=rows)
    onset = random.exponential(400 / np.exp(0.5 * severity - 0.3 * table["drug"]))
    time = np.minimum(onset, random.uniform(0, 1000, rows))
    return library.table(table.assign(days=np.ceil(time), died=(onset == time).astype(float)))


def _survival(name: str, **options: Any) -> Callable[[Library, Any], Any]:
    return lambda library, data: getattr(library.tl, name)(data, "days", "died", **options)


def two_curves(library: Library, rows: int) -> list[Any]:
    return [_survival("kaplan_meier")(library, cohort(library, size)) for size in (rows // 2, rows // 2 + 1)]


def _two_fits(library: Library, rows: int) -> list[Any]:
    data = cohort(library, rows)
    return [library.tl.glm(data, formula=f"stay ~ {terms}").fit() for terms in ("drug", TERMS)]


def with_cox(library: Library, rows: int) -> tuple[Any, Any]:
    data = cohort(library, rows)
    return data, _survival("cox_ph", formula=TERMS.replace("drug", "C(drug)"))(library, data)


def adjusted_curves(library: Library, given: tuple[Any, Any]) -> None:
    library.tl.cox_ph_adjusted_curves(*given, "drug", duration_col="days", event_col="died", n_bootstrap=50)


def _effect(name: str, rows: int) -> Case:
    return Case(
        name,
        cohort,
        lambda library, data: getattr(library.tl, name)(data, "drug", "stay", covariates=COVARIATES),
        rows,
        quality=lambda _, estimate: estimate.value,
        quality_name=f"effect (true {_EFFECT})",
    )


def _diagnostic(name: str) -> Case:
    return Case(
        name,
        cohort,
        lambda library, data: getattr(library.tl, name)(data, "drug", covariates=COVARIATES),
        50_000,
    )


def _refuted(library: Library, data: Any) -> Any:
    edges = [(cause, effect) for cause in COVARIATES[:4] for effect in ("drug", "stay")]
    return library.tl.causal_inference(data, [*edges, ("drug", "stay")], "drug", "stay")


CASES = [
    Case("ols", cohort, lambda lib, data: lib.tl.ols(data, formula=f"stay ~ {TERMS}").fit(), 50_000),
    Case(
        "glm",
        cohort,
        lambda lib, data: lib.tl.glm(data, formula=f"died ~ {TERMS}", family="Binomial").fit(),
        50_000,
    ),
    Case("anova_glm", _two_fits, lambda lib, fits: lib.tl.anova_glm(*fits, "small", "big"), 20_000),
    Case(
        "test_nested_f_statistic", _two_fits, lambda lib, fits: lib.tl.test_nested_f_statistic(*fits), 20_000
    ),
    *(Case(name, cohort, _survival(name), 50_000) for name in ("kaplan_meier", "nelson_aalen", "weibull")),
    Case("test_kmf_logrank", two_curves, lambda lib, curves: lib.tl.test_kmf_logrank(*curves), 50_000),
    Case("cox_ph", cohort, _survival("cox_ph", formula=TERMS), 50_000),
    Case("cox_ph robust", cohort, _survival("cox_ph", formula=TERMS, robust=True), 2_000),
    Case("cox_ph_adjusted_curves", with_cox, adjusted_curves, 2_000),
    *(
        Case(name, cohort, _survival(name, formula=TERMS), 20_000)
        for name in ("weibull_aft", "log_logistic_aft")
    ),
    *(_effect(name, 5_000) for name in ("iptw", "g_computation")),
    _effect("propensity_score_matching", 400),
    *(_effect(name, 50_000) for name in ("aipw", "s_learner", "t_learner", "x_learner")),
    *(_diagnostic(name) for name in ("covariate_balance", "positivity_check")),
    Case(
        "concordance_index",
        cohort,
        _survival("concordance_index", risk="x0"),
        20_000,
        has_peer=False,
        by_default=False,
    ),
    Case("causal_inference", cohort, _refuted, 20_000, has_peer=False, by_default=False),
]
