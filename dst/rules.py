"""Rules that combine independent sources. Batches broadcast against each other."""

import itertools
import math
from collections.abc import Sequence
from functools import reduce
from operator import and_, mul

import numpy as np

from dst.errors import EvidenceError, TotalConflict
from dst.frame import Frame
from dst.mass import Array, Focal, Mass, add_mass, common_shape, where

# Focal sets can multiply with every source. Past this many products in one step, a rule refuses.
MAX_PRODUCTS = 2_000_000


def dempster(*sources: Mass) -> Mass:
    """Multiply, intersect and renormalise. Raises `TotalConflict` where nothing is left."""
    frame = shared_frame(sources)
    focal = sources[0].focal
    # Renormalising at each step keeps a long run of sources from underflowing.
    for source in sources[1:]:
        focal = normalise(_intersect(focal, source.focal, keep_conflict=False))
    return Mass.from_focal(frame, focal)


def conflict(*sources: Mass) -> Array:
    """The mass K that the sources jointly put on the empty set."""
    shared_frame(sources)
    return np.minimum(_conjunction(sources)[0], 1.0)


def yager(*sources: Mass) -> Mass:
    """Like Dempster's rule, but conflict becomes ignorance. All sources are combined at once."""
    frame = shared_frame(sources)
    focal = _conjunction(sources)
    add_mass(focal, frame.whole, focal.pop(0))
    return Mass.from_focal(frame, focal)


def pcr6(*sources: Mass) -> Mass:
    """Return each conflicting product to the sets that made it, in proportion to their masses."""
    frame = shared_frame(sources)
    _refuse_too_many(math.prod(len(source.focal) for source in sources))
    focal: Focal = {}
    for choice in itertools.product(*(source.focal.items() for source in sources)):
        masks, values = zip(*choice, strict=True)
        product = reduce(mul, values)
        if common := reduce(and_, masks):
            add_mass(focal, common, product)
            continue
        total = sum(values)
        share = product / np.where(total > 0, total, 1.0)
        for mask, value in choice:
            add_mass(focal, mask, share * value)
    return Mass.from_focal(frame, focal)


def pcr5(*sources: Mass) -> Mass:
    """PCR5, which equals PCR6 for two sources. More are chained from the left, so their order matters."""
    shared_frame(sources)
    return reduce(pcr6, sources)


def average(*sources: Mass) -> Mass:
    """The mean of the sources' masses."""
    frame = shared_frame(sources)
    shape = common_shape(source.shape for source in sources)
    focal: Focal = {}
    for source in sources:
        for mask, value in source.focal.items():
            add_mass(focal, mask, np.broadcast_to(value, shape) / len(sources))
    return Mass.from_focal(frame, focal)


def murphy(*sources: Mass) -> Mass:
    """Dempster's rule on as many copies of the average as there are sources."""
    return dempster(*[average(*sources)] * len(sources))


def shared_frame(sources: Sequence[Mass]) -> Frame:
    """The frame of sources that can be combined."""
    if not sources or not all(isinstance(source, Mass) for source in sources):
        raise EvidenceError("Give one or more mass functions as separate arguments: `rule(*sources)`.")
    frame = sources[0].frame
    for source in sources:
        if source.frame != frame:
            raise EvidenceError(
                f"Sources need the same hypotheses in the same order, not {frame!r} and {source.frame!r}."
            )
    common_shape(source.shape for source in sources)
    return frame


def normalise(focal: Focal) -> Focal:
    """Scale masses to sum to 1. Their sum stays exact under heavy conflict, where 1 - K does not."""
    total = sum(focal.values(), np.float64(0))
    if not total.all():
        raise TotalConflict(
            f"The sources are in total conflict{where(total == 0)}. Discount them, or use `yager` or `pcr6`."
        )
    return {mask: value / total for mask, value in focal.items()}


def _conjunction(sources: Sequence[Mass]) -> Focal:
    focal = {0: np.zeros(sources[0].shape), **sources[0].focal}
    for source in sources[1:]:
        focal = _intersect(focal, source.focal, keep_conflict=True)
    return focal


def _intersect(first: Focal, second: Focal, *, keep_conflict: bool) -> Focal:
    _refuse_too_many(len(first) * len(second))
    focal: Focal = {}
    for first_mask, first_value in first.items():
        for second_mask, second_value in second.items():
            mask = first_mask & second_mask
            if mask in focal:
                focal[mask] += first_value * second_value
            elif mask or keep_conflict:
                focal[mask] = first_value * second_value
    return focal


def _refuse_too_many(products: int) -> None:
    if products > MAX_PRODUCTS:
        raise EvidenceError(
            f"Combining these sources takes more than {MAX_PRODUCTS:,} products of focal sets. "
            "Use fewer sources or focal sets."
        )
