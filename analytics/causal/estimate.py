"""A causal estimate, with its interval and the reasons to doubt it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from analytics.causal.balance import BALANCED, effective_size
from analytics.causal.estimators import Effect, Estimator
from analytics.causal.sample import Question, Sample
from analytics.causal.working_models import is_separable
from analytics.data import record_step
from analytics.data.checks import listed
from analytics.modelling.resampling import bootstrap_counts, sandwich
from analytics.modelling.rows import warn
from analytics.survival.counts import normal_quantile
from omop_adapter.errors import InputError

if TYPE_CHECKING:
    from anndata import AnnData

_WEAK_INSTRUMENT = 10
_FEW_EFFECTIVE_ROWS = 10
# With fewer patients, an arm's own spread is unknown, and robust errors come out far too small.
_LEAST_IN_ARM = 5
_FEW_EVENTS = 10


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
    estimator: Estimator,
    method: str,
    n_bootstrap: int,
    seed: int | None,
    **settings: Any,
) -> CausalEstimate:
    """Apply an estimator. Its error is from `n_bootstrap` resamples of patients, or else its formula."""
    sample = question.sample
    effect = estimator(sample)
    if not np.isfinite(effect.value) or _is_separated(sample):
        raise InputError(
            f"The effect of {question.treatment!r} cannot be estimated: given the covariates, nothing "
            "is left to compare. Check the overlap with sq.tl.positivity_check, or use fewer covariates."
        )
    error = _standard_error(sample, estimator, effect, n_bootstrap, np.random.default_rng(seed))
    error = None if error is None else max(error, _least_error(sample))
    cautions = _cautions(question, effect.details)
    if (fewest := min(_patients_by_arm(sample), default=np.inf)) < _LEAST_IN_ARM:
        error, cautions = None, (f"One arm has too few patients ({fewest}) for an interval.", *cautions)
    value, reach = float(effect.value), normal_quantile(0.05)
    lower, upper = (None, None) if error is None else (value - reach * error, value + reach * error)
    for caution in cautions:
        warn(caution)
    params = {
        **effect.details,
        "index": question.rows.table.index,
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
    )
    outcome = str(question.outcome)
    return CausalEstimate(
        method, question.treatment, outcome, value, error, lower, upper, len(sample), params, cautions
    )


def _arms(sample: Sample) -> list[np.ndarray]:
    """A dose has no arms."""
    is_flag = np.array_equal(sample.treatment, sample.is_treated)
    return [sample.is_treated, ~sample.is_treated] if is_flag else []


def _patients_by_arm(sample: Sample) -> list[int]:
    patients = sample.patients
    return [arm.sum() if patients is None else len(np.unique(patients[arm])) for arm in _arms(sample)]


def _least_error(sample: Sample) -> float:
    """An arm with few events cannot show its own spread: with none, the treatment would surely protect.

    The error is then at least that of a difference in means with the outcome's overall spread.
    """
    # If most rows of an arm share a value, its median is that value.
    outcomes = (sample.outcome[arm] for arm in _arms(sample))
    if all((each != np.median(each)).sum() >= min(_FEW_EVENTS, len(each) / 2) for each in outcomes):
        return 0.0
    return float(np.sqrt(sample.outcome.var() * sum(1 / count for count in _patients_by_arm(sample))))


def _is_separated(sample: Sample) -> bool:
    """Whether covariates decide the treatment outright, so that any estimate would be a model's guess."""
    if sample.instruments.size or not _arms(sample):
        return False
    return is_separable(sample.covariates, sample.treatment)


def resampled(sample: Sample, counts: np.ndarray) -> Sample:
    return sample.take(np.repeat(np.arange(len(sample)), counts))


def value_or_nan(estimator: Estimator, sample: Sample) -> float:
    """A resample may hold only one arm."""
    return estimator(sample).value if sample.varies else np.nan


def _standard_error(
    sample: Sample, estimator: Estimator, effect: Effect, n_bootstrap: int, random: np.random.Generator
) -> float | None:
    if not n_bootstrap:
        return (
            None if effect.influence is None else float(np.sqrt(sandwich(effect.influence, sample.patients)))
        )
    if n_bootstrap < 2:
        raise InputError("n_bootstrap must be 0 for no bootstrap, or at least 2.")
    draws = bootstrap_counts(sample.patients, len(sample), n_bootstrap, random)
    if "matches" in effect.details:
        # The matches stay as they are, since matching a resample anew gives the wrong spread.
        return float(np.std([counts @ effect.influence for counts in draws], ddof=1))
    return float(np.nanstd([value_or_nan(estimator, resampled(sample, counts)) for counts in draws], ddof=1))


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
