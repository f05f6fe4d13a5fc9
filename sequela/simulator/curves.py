"""How a hazard rises and falls with the days since its cause began and ended."""

from dataclasses import dataclass, field

import numpy as np

HORIZON = 180
_DAYS = np.arange(HORIZON + 1, dtype=float)
_NEGLIGIBLE = 0.02


def _level() -> np.ndarray:
    return np.ones_like(_DAYS)


@dataclass(frozen=True)
class Curve:
    """The height on a day is `onset[days since the start] * fade[days since the end]`, at most 1.

    The last value of each array holds from then on.
    """

    onset: np.ndarray = field(default_factory=_level)
    fade: np.ndarray = field(default_factory=_level)

    def over_course(self, days: int) -> np.ndarray:
        """The height on each day from the start of an exposure that lasts `days`."""
        since_start = np.arange(days + HORIZON)
        since_end = np.clip(since_start - (days - 1), 0, HORIZON)
        return self.onset[np.minimum(since_start, HORIZON)] * self.fade[since_end]


def _trimmed(heights: np.ndarray) -> np.ndarray:
    return np.where(heights < _NEGLIGIBLE, 0, heights)


def _decay(mean_days: float) -> np.ndarray:
    return _trimmed(np.exp(-_DAYS / mean_days))


def _rise(mean_days: float) -> np.ndarray:
    return 1 - np.exp(-_DAYS / mean_days)


WHILE_PRESENT = Curve(fade=(_DAYS == 0).astype(float))


def flare_curve(mean_days: float) -> Curve:
    return Curve(onset=_decay(mean_days))


def drug_curve(shape: str, one_day: bool, rng: np.random.Generator) -> Curve:
    """A random curve of the named shape. A drug given on one day acts on after that day."""
    washout = _level() if one_day else _decay(rng.uniform(2, 7))
    match shape:
        case "same_day":
            return Curve(onset=_decay(rng.uniform(0.4, 1.5)))
        case "early":
            scaled = _DAYS / rng.uniform(2, 10)
            return Curve(_trimmed(scaled**2 * np.exp(2 * (1 - scaled))), washout)
        case "sustained":
            return Curve(_rise(rng.uniform(1, 4)), washout)
        case "delayed":
            log_ratio = np.log(np.maximum(_DAYS, 0.01) / rng.uniform(15, 45))
            return Curve(onset=_trimmed(np.exp(-0.5 * (log_ratio / 0.35) ** 2)))
        case "lingering":
            fade = 1 / (1 + np.exp((_DAYS - rng.uniform(25, 60)) / 7))
            return Curve(_rise(2), _trimmed(fade / fade[0]))
    raise ValueError(f"Unknown shape: {shape}")
