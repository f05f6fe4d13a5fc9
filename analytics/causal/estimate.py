"""A causal estimate, with its interval and the reasons to doubt it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analytics.causal.balance import BALANCED, effective_size
from analytics.causal.estimators import Effect
from analytics.causal.sample import Question, Sample
from analytics.causal.uncertainty import standard_error
from analytics.causal.working_models import is_separable
from analytics.data import record_step
from analytics.data.checks import listed
from analytics.modelling.rows import warn
from analytics.survival.counts import normal_quantile
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_WEAK_INSTRUMENT = 10
_FEW_EFFECTIVE_ROWS = 10


@dataclass(frozen=True)
class CausalEstimate:
    """An effect in the outcome's units, with a 95% interval. For a flag, it is a difference in risk.

    `params` holds what the method made for each row, in the order of `params["index"]`.
    """

    method: str
    treatment: str
    outcome: str
    value: float
    se: float | None = None
    ci_lower: float | None = None
    ci_upper: float | None = None
    n: int | None = None
    params: dict[str, Any] = field(default_factory=dict, repr=False)
    cautions: tuple[str, ...] = ()
    refutations: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def p_value(self) -> float | None:
        return float(2 * ndtr(-abs(self.value) / self.se)) if self.se else None

    def to_frame(self) -> pd.DataFrame:
        names = ("method", "treatment", "outcome", "value", "se", "ci_lower", "ci_upper", "p_value", "n")
        row = {name: np.nan if (value := getattr(self, name)) is None else value for name in names}
        return pd.DataFrame([{**row, "cautions": " ".join(self.cautions)}])

    def summary(self) -> str:
        interval = "" if self.se is None else f" (95% interval {self.ci_lower:.4g} to {self.ci_upper:.4g})"
        lines = [
            f"Effect of {self.treatment} on {self.outcome}: {self.value:.4g}{interval}",
            f"Estimated by {self.method} from {self.n:,} rows.",
            *self.cautions,
        ]
        return "\n".join(
            lines if self.refutations is None else [*lines, self.refutations.round(3).to_string()]
        )


def estimate(
    adata: AnnData,
    question: Question,
    calculate: Callable[..., Effect],
    method: str,
    n_bootstrap: int,
    seed: int | None,
    notes: Mapping[str, Any] | None = None,
    **settings: Any,
) -> CausalEstimate:
    """Apply an estimator with these `settings`, and record them with any further `notes`."""
    sample, estimator = question.sample, partial(calculate, **settings)
    effect = estimator(sample)
    if not np.isfinite(effect.value) or _is_separated(sample):
        raise InputError(
            f"The effect of {question.treatment!r} cannot be estimated: given the covariates, nothing "
            "is left to compare. Check the overlap with sq.tl.positivity_check, or use fewer covariates."
        )
    error, doubts = standard_error(sample, estimator, effect, n_bootstrap, np.random.default_rng(seed))
    cautions = (*doubts, *_cautions(question, effect.details))
    value, reach = float(effect.value), normal_quantile(0.05)
    lower, upper = (None, None) if error is None else (value - reach * error, value + reach * error)
    for caution in cautions:
        warn(caution)
    by_row = {name: each for name, each in effect.details.items() if np.shape(each) == (len(sample),)}
    params = {
        **effect.details,
        **{name: question.rows.order.restored(each) for name, each in by_row.items()},
        "index": question.rows.names,
        "feature_names": question.feature_names,
        "excluded": question.excluded,
    }
    record_step(
        adata,
        method,
        treatment=question.treatment,
        outcome=question.outcome,
        covariates=question.feature_names,
        n_bootstrap=n_bootstrap,
        seed=seed,
        dropped=question.rows.dropped,
        **settings,
        **(notes or {}),
    )
    outcome = str(question.outcome)
    return CausalEstimate(
        method, question.treatment, outcome, value, error, lower, upper, len(sample), params, cautions
    )


def _is_separated(sample: Sample) -> bool:
    """Whether covariates decide the treatment outright, so that any estimate would be a model's guess."""
    if sample.instruments.size or not sample.arms:
        return False
    return is_separable(sample.covariates, sample.treatment)


def _cautions(question: Question, details: dict[str, Any]) -> tuple[str, ...]:
    sample, cautions = question.sample, []
    if details.get("n_clipped", 0) > 0.05 * len(sample):
        cautions.append(
            f"Poor overlap: {details['n_clipped']:,} of {len(sample):,} rows were all but sure to get, "
            "or not to get, the treatment. They were clipped or left out, which can bias the effect."
        )
    if (matches := details.get("matches")) and matches["n_dropped"] > 0.1 * matches["n_matched_pairs"]:
        cautions.append(
            f"{matches['n_dropped']:,} rows found no match, and the effect does not speak for them."
        )
    if (weights := details.get("weights")) is not None:
        in_arms = [weights * (sample.treatment == arm) for arm in (0, 1)]
        sizes = [effective_size(each) for each in in_arms]
        if min(sizes) < _FEW_EFFECTIVE_ROWS:
            cautions.append(f"One arm is worth only {min(sizes):.0f} rows once weighted.")
        differences = (in_arms[1] / in_arms[1].sum() - in_arms[0] / in_arms[0].sum()) @ sample.covariates
        # Small arms differ by chance even in a trial.
        limit = max(BALANCED, 2.5 * np.sqrt(1 / sizes[0] + 1 / sizes[1]))
        if uneven := [question.feature_names[at] for at in np.flatnonzero(abs(differences) > limit)]:
            cautions.append(f"The arms still differ in {listed(uneven)}. See sq.tl.covariate_balance.")
    if (strength := details.get("first_stage_f", np.inf)) < _WEAK_INSTRUMENT:
        cautions.append(
            f"The instruments are weak (F = {strength:.1f}), so the estimate and interval are unreliable."
        )
    return tuple(cautions)
