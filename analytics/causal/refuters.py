"""Six ways to disturb the data, after each of which a sound estimate behaves in a known way.

They are dowhy's, under its names. Each keeps a patient's rows together and fits every model anew.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analytics.causal.estimators import Estimator
from analytics.causal.sample import Sample
from analytics.causal.uncertainty import value_or_nan
from analytics.causal.working_models import residuals
from analytics.data import require_among
from analytics.modelling.resampling import bootstrap_counts, patient_codes, shuffled_rows
from omop_adapter.errors import InputError

Disturb = Callable[[Sample, np.random.Generator], Sample]

_SUBSET_SHARE = 0.8
_ALPHA = 0.05
# With fewer, no p-value could fall under alpha and every check would pass.
_FEWEST_SIMULATIONS = 40


def _placebo_treatment(sample: Sample, random: np.random.Generator) -> Sample:
    donors = shuffled_rows(sample.patients, len(sample), random)
    return replace(sample, treatment=sample.treatment[donors], instruments=sample.instruments[donors])


def _random_common_cause(sample: Sample, random: np.random.Generator) -> Sample:
    return sample.with_covariate(random.normal(size=len(sample)))


def _data_subset(sample: Sample, random: np.random.Generator) -> Sample:
    codes = patient_codes(sample.patients, len(sample))
    is_chosen = random.permutation(codes.max() + 1) < _SUBSET_SHARE * (codes.max() + 1)
    return sample.take(np.flatnonzero(is_chosen[codes]))


def _unobserved_common_cause(
    sample: Sample, random: np.random.Generator, strength: float, sign: float
) -> Sample:
    """Adjusts for a made-up confounder that explains `strength` of the rest of treatment and outcome."""
    lever = sample.instruments[:, 0] if sample.instruments.size else sample.treatment
    parts, known = [], sample.covariates
    for values in (lever, sample.outcome, random.normal(size=len(sample))):
        rest = residuals(known, values)
        parts.append(rest / (rest.std() or 1))
        known = np.column_stack([known, values])
    if sample.instruments.size:
        sign *= np.sign(parts[0] @ sample.treatment)
    loadings = [np.sqrt(strength), sign * np.sqrt(strength * (1 - strength)), 1 - strength]
    return sample.with_covariate(np.dot(loadings, parts))


def _dummy_outcome(sample: Sample, random: np.random.Generator) -> Sample:
    return replace(sample, outcome=sample.outcome[shuffled_rows(sample.patients, len(sample), random)])


def _bootstrap(sample: Sample, random: np.random.Generator) -> Sample:
    return sample.resampled(next(bootstrap_counts(sample.patients, len(sample), 1, random)))


_UNOBSERVED = "add_unobserved_common_cause"
REFUTERS: dict[str, Callable[..., Sample]] = {
    "placebo_treatment_refuter": _placebo_treatment,
    "random_common_cause": _random_common_cause,
    "data_subset_refuter": _data_subset,
    _UNOBSERVED: _unobserved_common_cause,
    "dummy_outcome_refuter": _dummy_outcome,
    "bootstrap_refuter": _bootstrap,
}
_EXPECT_NO_EFFECT = (_placebo_treatment, _dummy_outcome)


def refute(
    sample: Sample,
    estimator: Estimator,
    value: float,
    names: Iterable[str],
    simulations: int,
    strength: float,
    seed: int | None,
) -> pd.DataFrame:
    """By refuter: the `expected` effect, the mean and middle 95% of the new ones, and the verdict."""
    if simulations < _FEWEST_SIMULATIONS or not 0 < strength < 1:
        raise InputError(
            f"num_simulations must be at least {_FEWEST_SIMULATIONS}, and confounder_strength in (0, 1)."
        )
    streams = dict(zip(REFUTERS, np.random.default_rng(seed).spawn(len(REFUTERS)), strict=True))
    rows: dict[str, dict[str, Any]] = {}
    for name in names:
        require_among("A refuter", name, REFUTERS)
        disturb: Disturb = REFUTERS[name]
        expected = 0.0 if disturb in _EXPECT_NO_EFFECT else value
        if name == _UNOBSERVED:
            disturb = partial(_unobserved_common_cause, strength=strength, sign=np.sign(value) or 1)
        effects = np.array(
            [value_or_nan(estimator, disturb(sample, streams[name])) for _ in range(simulations)]
        )
        effects = effects[np.isfinite(effects)]
        if not len(effects):
            raise InputError(
                f"The effect could not be estimated in any simulation of {name}. There are too few rows."
            )
        lower, upper = np.quantile(effects, [_ALPHA / 2, 1 - _ALPHA / 2])
        p_value = np.nan if name == _UNOBSERVED else tail_probability(effects, expected)
        rows[name] = {
            "expected": expected,
            "new_effect": effects.mean(),
            "lower": lower,
            "upper": upper,
            "p_value": p_value,
            "passed": bool(effects.mean() * value > 0 if name == _UNOBSERVED else p_value >= _ALPHA),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("refuter")


def tail_probability(effects: np.ndarray, expected: float) -> float:
    """How far out `expected` lies among the effects, on either side: above 0, and 1 if all tie with it."""
    ties = np.isclose(effects, expected, rtol=1e-9, atol=0)
    rarer_side = min(((effects < expected) | ties).sum(), ((effects > expected) | ties).sum())
    return float(min(1, 2 * (rarer_side + 1) / (len(effects) + 1)))
