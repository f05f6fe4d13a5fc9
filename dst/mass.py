"""Mass functions: one, or a batch that shares a frame."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dst.errors import EvidenceError
from dst.frame import Frame, Subset

Array = NDArray[np.float64]
Focal = dict[int, Array]
Hypotheses = Frame | Iterable[Hashable]

SUM_TOLERANCE = 1e-6


class Mass:
    """A mass function. Only focal sets are stored, so the frame may be large.

    Keys are a hypothesis, a tuple or frozenset of them, or `...` for the whole frame. Values are
    numbers, or arrays for a batch; they broadcast together and must sum to 1.

    >>> witness = Mass(["drug", "disease", "other"], {"drug": 0.6, ("drug", "disease"): 0.3, ...: 0.1})
    >>> print(f"{witness.belief('drug'):.2f} {witness.plausibility('disease'):.2f}")
    0.60 0.40
    """

    frame: Frame
    focal: Focal

    def __init__(self, frame: Hypotheses, masses: Mapping[Subset, ArrayLike]) -> None:
        self.frame = _as_frame(frame)
        values = [_fractions(value, "Masses") for value in masses.values()]
        shape = common_shape(value.shape for value in values)
        total = sum(values, np.zeros(shape))
        wrong = np.abs(total - 1) > SUM_TOLERANCE
        if wrong.any():
            raise EvidenceError(
                f"Masses must sum to 1, not {total[wrong].flat[0]:.7g}{where(wrong)}. "
                "Give what is unknown to the whole frame, with the key `...`."
            )
        self.focal = {}
        for subset, value in zip(masses, values, strict=True):
            add_mass(self.focal, self.frame.mask(subset), value / total)
        if np.any(self.focal.pop(0, 0)):
            raise EvidenceError("The empty set cannot have mass.")

    @classmethod
    def from_focal(cls, frame: Frame, focal: Focal) -> Self:
        """Wrap masses by bit mask, unchecked: they must be of one shape and sum to 1."""
        mass = cls.__new__(cls)
        mass.frame, mass.focal = frame, focal
        return mass

    @classmethod
    def vacuous(cls, frame: Hypotheses) -> Self:
        """Total ignorance."""
        return cls(frame, {...: 1.0})

    @classmethod
    def simple(cls, frame: Hypotheses, subset: Subset, support: ArrayLike) -> Self:
        """`support` on one subset, and the rest on the whole frame."""
        frame, support = _as_frame(frame), _fractions(support, "Support")
        return cls(frame, {frozenset(frame.members(frame.mask(subset))): support, ...: 1 - support})

    @classmethod
    def bayesian(cls, frame: Hypotheses, probabilities: ArrayLike) -> Self:
        """Probabilities, whose last axis follows the frame, as masses on single hypotheses."""
        frame = _as_frame(frame)
        columns = np.moveaxis(_per_hypothesis(frame, probabilities), -1, 0)
        return cls(frame, dict(zip(frame.hypotheses, columns, strict=True)))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; `()` for one mass function."""
        return next(iter(self.focal.values())).shape

    def mass(self, subset: Subset) -> Array:
        """The mass on exactly this subset. `mass(...)` is the ignorance."""
        mask = self.frame.mask(subset)
        return self._total(lambda focal: focal == mask)

    def belief(self, subset: Subset) -> Array:
        """The mass that implies the subset."""
        mask = self.frame.mask(subset)
        return self._total(lambda focal: focal & mask == focal)

    def plausibility(self, subset: Subset) -> Array:
        """The mass that does not rule the subset out."""
        mask = self.frame.mask(subset)
        return self._total(lambda focal: focal & mask != 0)

    def commonality(self, subset: Subset) -> Array:
        """The mass that leaves every member of the subset open."""
        mask = self.frame.mask(subset)
        return self._total(lambda focal: focal & mask == mask)

    def pignistic(self) -> Array:
        """Each mass split evenly among its hypotheses. The last axis follows the frame."""
        return self.probability(np.ones(len(self.frame)))

    def probability(self, prior: ArrayLike) -> Array:
        """Each mass split in proportion to `prior`, so ignorance gives back the prior, not an even split.

        The last axis of `prior` and of the result follows the frame. A focal set to which the prior
        gives no weight at all is split evenly, which keeps belief <= probability <= plausibility.
        """
        prior = _per_hypothesis(self.frame, prior)
        if not np.all(np.isfinite(prior) & (prior >= 0)):
            raise EvidenceError("Prior weights must be finite and not negative.")
        result = np.zeros((*common_shape([self.shape, prior.shape[:-1]]), len(self.frame)))
        for mask, value in self.focal.items():
            positions = self.frame.positions(mask)
            weights = prior[..., positions]
            weights = weights + (weights.sum(axis=-1, keepdims=True) == 0)
            result[..., positions] += value[..., None] * (weights / weights.sum(axis=-1, keepdims=True))
        return np.minimum(result, 1.0)

    def discount(self, *, reliability: ArrayLike) -> Self:
        """Keep the fraction `reliability` of each mass and move the rest to the whole frame."""
        kept = _fractions(reliability, "Reliability")
        shape = common_shape([self.shape, kept.shape])
        focal = {mask: value * kept for mask, value in self.focal.items()}
        add_mass(focal, self.frame.whole, np.broadcast_to(1 - kept, shape))
        return self.from_focal(self.frame, focal)

    def to_dict(self) -> dict[frozenset[Hashable], Array]:
        """The focal sets and their masses."""
        return {
            frozenset(self.frame.members(mask)): value for mask, value in self.focal.items() if value.any()
        }

    def __getitem__(self, rows: Any) -> Self:
        """Part of a batch, by any NumPy index."""
        return self.from_focal(self.frame, {mask: value[rows] for mask, value in self.focal.items()})

    def __repr__(self) -> str:
        hypotheses = list(self.frame.hypotheses)
        if self.shape:
            return f"<Mass on {hypotheses}: batch {self.shape}, {len(self.focal)} focal sets>"
        masses = ", ".join(
            f"{'...' if mask == self.frame.whole else self.frame.members(mask)}: {value:.7g}"
            for mask, value in sorted(self.focal.items())
            if value
        )
        return f"Mass({hypotheses}, {{{masses}}})"

    def _total(self, counts: Callable[[int], bool]) -> Array:
        chosen = (value for mask, value in self.focal.items() if counts(mask))
        return np.minimum(sum(chosen, np.zeros(self.shape)), 1.0)


def add_mass(focal: Focal, mask: int, value: Array) -> None:
    """Add to a set's mass without writing into an array that another mass function may share."""
    focal[mask] = focal[mask] + value if mask in focal else value


def common_shape(shapes: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    """The shape to which batches broadcast."""
    distinct = sorted(set(shapes))
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        raise EvidenceError(f"Batches of shapes {distinct} do not broadcast together.") from None


def where(faulty: NDArray[np.bool_]) -> str:
    """For messages: which rows of a batch are at fault."""
    if not faulty.ndim:
        return ""
    first = ", ".join(map(str, np.argwhere(faulty)[0]))
    return f" (in {faulty.sum()} of {faulty.size} rows, first at index {first})"


def _as_frame(frame: Hypotheses) -> Frame:
    return frame if isinstance(frame, Frame) else Frame(frame)


def _fractions(values: ArrayLike, name: str) -> Array:
    fractions = np.asarray(values, dtype=np.float64)
    # Rounding, as in 1 - 0.9 - 0.1, may leave a value just outside the range.
    inside = (fractions >= -SUM_TOLERANCE) & (fractions <= 1 + SUM_TOLERANCE)
    if not inside.all():
        raise EvidenceError(f"{name} must lie in 0..1, not {fractions[~inside].flat[0]}{where(~inside)}.")
    return np.clip(fractions, 0.0, 1.0)


def _per_hypothesis(frame: Frame, values: ArrayLike) -> Array:
    array = np.asarray(values, dtype=np.float64)
    if array.shape[-1:] != (len(frame),):
        raise EvidenceError(f"Expected {len(frame)} values on the last axis, got shape {array.shape}.")
    return array
