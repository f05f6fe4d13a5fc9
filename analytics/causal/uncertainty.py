"""The standard error of a causal estimate."""

from __future__ import annotations

import numpy as np

from analytics.causal.estimators import Effect, Estimator
from analytics.causal.sample import Sample
from analytics.modelling.resampling import bootstrap_counts, sandwich
from analytics.modelling.thin_evidence import FEWEST_FOR_INTERVAL, student_factor
from omop_adapter.errors import InputError

_FEW_EVENTS = 10


def standard_error(
    sample: Sample, estimator: Estimator, effect: Effect, n_bootstrap: int, random: np.random.Generator
) -> tuple[float | None, list[str]]:
    """From `n_bootstrap` resamples of patients, or else the formula; and the reason if it is withheld."""
    if n_bootstrap and n_bootstrap < 2:
        raise InputError("n_bootstrap must be 0 for no bootstrap, or at least 2.")
    sizes = [sample.count_patients(arm) for arm in sample.arms]
    if sizes and min(sizes) < FEWEST_FOR_INTERVAL:
        return None, [f"One arm has too few patients ({min(sizes)}) for an interval."]
    if n_bootstrap:
        variance = _bootstrap_variance(sample, estimator, effect, n_bootstrap, random)
    elif effect.influence is None:
        return None, []
    else:
        variance = float(sandwich(effect.influence, sample.patients))
    if np.isnan(variance):
        return None, ["The models fit too few rows for an interval. Use fewer covariates."]
    if effect.shortfall:
        variance += effect.shortfall()
    elif sizes:
        variance *= float(student_factor(min(sizes)))
    if any(_has_few_events(sample, arm) for arm in sample.arms):
        # It is then at least that of a difference in means with the outcome's overall spread.
        variance = max(variance, sample.outcome.var() * sum(1 / size for size in sizes))
    return float(np.sqrt(variance)), []


def value_or_nan(estimator: Estimator, sample: Sample) -> float:
    """A resample may hold only one arm."""
    return estimator(sample).value if sample.varies else np.nan


def _bootstrap_variance(
    sample: Sample, estimator: Estimator, effect: Effect, replicates: int, random: np.random.Generator
) -> float:
    draws = bootstrap_counts(sample.patients, len(sample), replicates, random)
    if "matches" in effect.details:
        # The matches stay as they are, since matching a resample anew gives the wrong spread.
        return float(np.var([counts @ effect.influence for counts in draws], ddof=1))
    return float(np.nanvar([value_or_nan(estimator, sample.resampled(counts)) for counts in draws], ddof=1))


def _has_few_events(sample: Sample, arm: np.ndarray) -> bool:
    """Such an arm cannot show its own spread: with no event, the treatment would surely protect."""
    # If most rows of an arm share a value, its median is that value.
    departs = arm & (sample.outcome != np.median(sample.outcome[arm]))
    return departs.sum() < arm.sum() / 2 and sample.count_patients(departs) < _FEW_EVENTS
