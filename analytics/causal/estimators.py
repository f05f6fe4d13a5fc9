"""Estimators of an average effect. Each fits its working models anew from the sample it is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from analytics.causal.sample import Sample
from analytics.causal.working_models import (
    Clip,
    WorkingModel,
    clipped,
    outcomes_by_arm,
    outcomes_jointly,
    propensities,
    residuals,
)
from analytics.data import require_among
from analytics.modelling.resampling import sandwich
from analytics.modelling.thin_evidence import covariance_shortfall

TARGETS = ("ate", "att")


class Effect(NamedTuple):
    """`influence` is how far each row moves the value, where there is a formula for it.

    `shortfall` computes the variance that `influence` misses, where a few patients or events carry a slope.
    """

    value: float
    details: dict[str, Any]
    influence: np.ndarray | None = None
    shortfall: Callable[[], float] | None = None


Estimator = Callable[[Sample], Effect]


def balancing_weights(sample: Sample, scores: np.ndarray, target: str, stabilized: bool = True) -> np.ndarray:
    """Weights that make each arm resemble everyone ("ate") or the treated ("att")."""
    require_among("target", target, TARGETS)
    treated, share = sample.treatment, sample.treatment.mean()
    own_chance = np.abs(1 - treated - scores)
    if target == "att":
        return scores / own_chance
    return (np.abs(1 - treated - share) if stabilized else 1) / own_chance


def weighting(
    sample: Sample, model: WorkingModel, clip: Clip, target: str, stabilized: bool = True
) -> Effect:
    raw = propensities(sample, model)
    scores = clipped(raw, sample, clip, target)
    weights = balancing_weights(sample, scores, target, stabilized)
    details = {"propensity_scores": scores, "weights": weights, "n_clipped": int((raw != scores).sum())}
    return Effect(_difference(sample, weights), details)


def stratification(sample: Sample, model: WorkingModel) -> Effect:
    """The mean difference within strata of the chance of treatment. Strata that lack an arm are left out."""
    scores, arm = propensities(sample, model).round(9), sample.is_treated.astype(int)
    count = int(np.clip(np.bincount(arm).min() // 20, 5, 50))
    stratum = np.searchsorted(np.quantile(scores, np.arange(1, count) / count), scores)
    sizes = np.bincount(2 * stratum + arm, minlength=2 * count).reshape(count, 2)
    weights = (sizes.all(axis=1) * sizes.sum(axis=1))[stratum] / sizes[stratum, arm]
    if not weights.any():
        return Effect(np.nan, {})
    details = {"propensity_scores": scores, "weights": weights, "n_clipped": int((weights == 0).sum())}
    return Effect(_difference(sample, weights), details)


def _difference(sample: Sample, weights: np.ndarray) -> float:
    in_arms = weights * (1 - sample.treatment), weights * sample.treatment
    untreated, treated = (each @ sample.outcome / each.sum() for each in in_arms)
    return treated - untreated


def standardisation(sample: Sample, model: WorkingModel, by_arm: bool) -> Effect:
    untreated, treated = (outcomes_by_arm if by_arm else outcomes_jointly)(sample, model)
    return Effect(
        (treated - untreated).mean(), {"mu0": untreated, "mu1": treated, "cate": treated - untreated}
    )


def doubly_robust(sample: Sample, of_treatment: WorkingModel, of_outcome: WorkingModel, clip: Clip) -> Effect:
    details = weighting(sample, of_treatment, clip, "ate", stabilized=False).details
    untreated, treated = outcomes_by_arm(sample, of_outcome, held_out=True)
    surprise = np.where(sample.is_treated, sample.outcome - treated, untreated - sample.outcome)
    effects = treated - untreated + details["weights"] * surprise
    details |= {"mu0": untreated, "mu1": treated, "influence": effects}
    if not of_outcome.is_flexible:
        surprise = surprise * _unfitted_scale(sample)
    influence = treated - untreated + details["weights"] * surprise
    return Effect(effects.mean(), details, (influence - influence.mean()) / len(sample))


def _unfitted_scale(sample: Sample) -> np.ndarray:
    """How much larger each row's residual would be had its arm's model not been fitted to it."""
    sizes = np.bincount(sample.is_treated, minlength=2)
    spare = sizes - sample.covariates.shape[1] - 1
    return (sizes / np.where(spare > 0, spare, np.nan))[sample.is_treated.astype(int)]


def cross_learning(
    sample: Sample, of_treatment: WorkingModel, of_outcome: WorkingModel, of_effect: WorkingModel, clip: Clip
) -> Effect:
    """Künzel's X-learner: it models each arm's outcomes less what the other arm's model expects."""
    untreated, treated = outcomes_by_arm(sample, of_outcome)
    imputed = np.where(sample.is_treated, sample.outcome - untreated, treated - sample.outcome)
    from_untreated, from_treated = (
        of_effect.fit(sample.covariates[arm], imputed[arm])(sample.covariates)
        for arm in (~sample.is_treated, sample.is_treated)
    )
    scores = clipped(propensities(sample, of_treatment), sample, clip)
    effects = scores * from_untreated + (1 - scores) * from_treated
    return Effect(effects.mean(), {"cate": effects, "propensity_scores": scores})


def linear_regression(sample: Sample) -> Effect:
    """The treatment's coefficient in least squares."""
    treatment, outcome = (residuals(sample.covariates, each) for each in (sample.treatment, sample.outcome))
    return _slope(treatment, treatment, outcome, sample)


def two_stage(sample: Sample) -> Effect:
    """Two-stage least squares, with the robust F statistic of the instruments in the first stage."""
    treatment, outcome = (residuals(sample.covariates, each) for each in (sample.treatment, sample.outcome))
    instruments = np.column_stack([residuals(sample.covariates, each) for each in sample.instruments.T])
    instruments[:, instruments.std(axis=0) < 1e-7] = 0
    inverse = np.linalg.pinv(instruments.T @ instruments)
    moved = instruments @ (inverse @ (instruments.T @ treatment))
    score = instruments.T @ treatment
    spread = sandwich(instruments * (treatment - moved)[:, None], sample.patients)
    is_exact = np.allclose(moved, treatment)
    strength = np.inf if is_exact else float(score @ np.linalg.pinv(spread) @ score / len(score))
    return _slope(moved, treatment, outcome, sample)._replace(details={"first_stage_f": strength})


def _slope(lever: np.ndarray, treatment: np.ndarray, outcome: np.ndarray, sample: Sample) -> Effect:
    reach, spare = lever @ treatment, len(sample) - sample.covariates.shape[1] - 2
    if spare < 1 or reach <= 1e-12 * len(sample) * sample.treatment.var():
        return Effect(np.nan, {})
    value = lever @ outcome / reach
    pulls, errors = lever / reach, (outcome - value * treatment) * np.sqrt(len(sample) / spare)

    def shortfall() -> float:
        robust = sandwich((pulls * errors)[:, None], sample.patients)
        plain = np.full((1, 1), max(pulls @ pulls * errors.var(), 1e-300))
        return covariance_shortfall(
            robust, plain, pulls[:, None], sample.patients, outcome=sample.outcome
        ).item()

    return Effect(value, {}, pulls * errors, shortfall)
