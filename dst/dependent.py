"""Denoeux's cautious rule, for sources that may rest on the same observations."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from dst.errors import EvidenceError
from dst.mass import Focal, Mass, common_shape, where
from dst.rules import normalise, shared_frame

MAX_INTERSECTIONS = 2048


def cautious(*sources: Mass) -> Mass:
    """The normalised cautious rule: repeating a source changes nothing.

    Every source needs some mass on the whole frame. The rule has no neutral element in general,
    so leave out a source that is absent.
    """
    frame = shared_frame(sources)
    shape = common_shape(source.shape for source in sources)
    # Canonical weights differ from 1 only on intersections of focal sets, so the power set is never built.
    sets = _intersections(mask for source in sources for mask in source.focal)
    supersets = {mask: [other for other in sets if other & mask == mask != other] for mask in sets}

    each_source = [_log_weights(source, supersets) for source in sources]
    log_weight = {mask: reduce(np.minimum, (weights[mask] for weights in each_source)) for mask in sets}
    log_commonality = {
        mask: -sum((log_weight[other] for other in supersets[mask]), log_weight[mask] + np.zeros(shape))
        for mask in sets
    }
    largest = reduce(np.maximum, log_commonality.values())
    focal: Focal = {}
    for mask in sets:
        commonality = np.exp(log_commonality[mask] - largest)
        focal[mask] = np.maximum(commonality - sum(focal[other] for other in supersets[mask]), 0.0)
    return Mass.from_focal(frame, normalise(focal))


def _log_weights(source: Mass, supersets: dict[int, list[int]]) -> Focal:
    """Solve ln q(A) = ln q(frame) - (sum of ln w(B) over supersets B of A), largest sets first."""
    ignorance = source.mass(...)
    if not ignorance.all():
        raise EvidenceError(
            f"The cautious rule needs mass on the whole frame{where(ignorance == 0)}. Discount the source."
        )
    log_ignorance = np.log(ignorance)
    log_weight: Focal = {}
    for mask, larger in supersets.items():
        commonality = sum(value for focal, value in source.focal.items() if focal & mask == mask)
        log_weight[mask] = log_ignorance - np.log(commonality) - sum(log_weight[other] for other in larger)
    return log_weight


def _intersections(masks: Iterable[int]) -> list[int]:
    """Every non-empty intersection of the given sets, each after its supersets."""
    closed: set[int] = set()
    for mask in masks:
        closed |= {mask} | {mask & other for other in closed if mask & other}
        if len(closed) > MAX_INTERSECTIONS:
            raise EvidenceError(
                f"These focal sets have more than {MAX_INTERSECTIONS} distinct intersections, "
                "which is too many for the cautious rule."
            )
    return sorted(closed, reverse=True)
