"""The frame of discernment, and its subsets as bit masks."""

from collections.abc import Hashable, Iterable
from typing import Any

from dst.errors import EvidenceError

# One hypothesis, a collection of hypotheses, or `...` for the whole frame.
Subset = Any


class Frame:
    """Mutually exclusive hypotheses, in a fixed order. Bit i of a mask stands for hypothesis i."""

    def __init__(self, hypotheses: Iterable[Hashable]) -> None:
        self.hypotheses = tuple(hypotheses)
        self._bits = {hypothesis: 1 << position for position, hypothesis in enumerate(self.hypotheses)}
        if not self.hypotheses or len(self._bits) < len(self.hypotheses):
            raise EvidenceError("A frame needs at least one hypothesis, and none of them twice.")
        self.whole = (1 << len(self.hypotheses)) - 1

    def mask(self, subset: Subset) -> int:
        """The mask of a subset. A string is always one hypothesis, never a set of letters."""
        if subset is ...:
            return self.whole
        if isinstance(subset, str) or not isinstance(subset, Iterable):
            subset = [subset]
        elif isinstance(subset, tuple | frozenset) and subset in self._bits:
            return self._bits[subset]
        try:
            return sum({self._bits[hypothesis] for hypothesis in subset})
        except KeyError as error:
            raise EvidenceError(f"{error.args[0]!r} is not a hypothesis of {self!r}.") from None

    def positions(self, mask: int) -> list[int]:
        """Where the members of a subset stand in the frame."""
        return [position for position in range(mask.bit_length()) if mask >> position & 1]

    def members(self, mask: int) -> tuple[Hashable, ...]:
        """The hypotheses in a subset, in frame order."""
        return tuple(self.hypotheses[position] for position in self.positions(mask))

    def __len__(self) -> int:
        return len(self.hypotheses)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self.hypotheses == other.hypotheses

    def __hash__(self) -> int:
        return hash(self.hypotheses)

    def __repr__(self) -> str:
        return f"Frame({list(self.hypotheses)!r})"
