"""Links words in a text to terms by looking their names up."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from omop_adapter.notes.names import needs_capitals, plural
from omop_adapter.notes.phrases import PhraseMatcher
from omop_adapter.notes.spans import Spans
from omop_adapter.notes.tokens import Positions, Shape, Tokens


class Linker(Protocol):
    """Anything that finds terms in texts. The context rules then treat them all alike."""

    def find(self, texts: pa.Array, tokens: Tokens, barriers: Positions) -> Spans:
        """Mentions in order and without overlaps, each labelled with the index of a name."""


class Dictionary:
    """Finds the longest name, or its plural, at each place. Of two equal names the earlier wins."""

    def __init__(self, names: Sequence[str]) -> None:
        self._name_count = len(names)
        self._matcher = PhraseMatcher([*names, *map(plural, names)])
        self._needs_capitals = np.tile(np.fromiter(map(needs_capitals, names), bool, len(names)), 2)

    def find(self, texts: pa.Array, tokens: Tokens, barriers: Positions) -> Spans:
        found = self._matcher.find(tokens, barriers)
        found = found[~self._needs_capitals[found.label] | (tokens.shape[found.start] == Shape.UPPER)]
        return Spans(found.start, found.end, found.label % max(self._name_count, 1))
