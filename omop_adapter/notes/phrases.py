"""Find many phrases at once, word by word, with an Aho-Corasick automaton.

Each token becomes four bytes: one that says whether a phrase may run on into it, and three that number its
form. So matches fall on whole words, whatever the blanks between them, and cost the same for any number of phrases.
"""

from collections.abc import Sequence
from itertools import chain, pairwise, repeat

import numpy as np
import pyarrow as pa
from ahocorasick_rs import BytesAhoCorasick, MatchKind
from numpy.typing import NDArray

from omop_adapter.errors import InputError
from omop_adapter.notes.spans import Spans
from omop_adapter.notes.tokens import Positions, Tokens

MAX_DISTINCT_WORDS = 2**21 - 1

# Only the first byte of a token has its top bit set, which keeps matches aligned to tokens.
_RUNS_ON = 0x80
_BARRED = 0x01
_BYTES_PER_TOKEN = 4


class PhraseMatcher:
    """Finds the longest phrase at each place, left to right, or with `overlapping` every one.

    A match is labelled with the index of its phrase. Phrases with equal forms share the first one's label.
    """

    def __init__(self, phrases: Sequence[str], *, overlapping: bool = False) -> None:
        tokens = Tokens(pa.array([phrase.strip() for phrase in phrases], pa.large_string()))
        forms = dict.fromkeys(tokens.forms)
        if len(forms) > MAX_DISTINCT_WORDS:
            raise InputError(f"The terms hold more than {MAX_DISTINCT_WORDS:,} different words")
        self._numbers = {form: number for number, form in enumerate(forms, start=1)}

        encoded = self._encode(tokens).tobytes()
        edges = (tokens.text_starts * _BYTES_PER_TOKEN).tolist()
        first_with: dict[bytes, int] = {}
        #: For each phrase, the label that its matches carry.
        self.labels = [
            first_with.setdefault(encoded[start + 1 : end], index)
            for index, (start, end) in enumerate(pairwise(edges))
        ]
        first_with.pop(b"", None)
        self._pattern_labels = np.fromiter(first_with.values(), np.int64, len(first_with))
        self._overlapping = overlapping
        kind = MatchKind.Standard if overlapping else MatchKind.LeftmostLongest
        self._automaton = BytesAhoCorasick(first_with, matchkind=kind)

    def find(self, tokens: Tokens, barriers: Positions, hidden: Positions | None = None) -> Spans:
        """Find the phrases. None runs on into a token at one of the `barriers`, or uses a `hidden` one."""
        codes = self._encode(tokens)
        if hidden is not None:
            codes[hidden] = _RUNS_ON
        codes[barriers[barriers < len(codes)]] |= _BARRED
        matches = self._automaton.find_matches_as_indexes(codes.view(np.uint8).data, self._overlapping)
        pattern, start, end = np.fromiter(chain.from_iterable(matches), np.int64).reshape(-1, 3).T
        return Spans(start // _BYTES_PER_TOKEN, end // _BYTES_PER_TOKEN, self._pattern_labels[pattern])

    def _encode(self, tokens: Tokens) -> NDArray[np.uint32]:
        numbers = np.fromiter(map(self._numbers.get, tokens.forms, repeat(0)), np.uint32, len(tokens.forms))
        low, middle, high = numbers & 0x7F, numbers >> 7 & 0x7F, numbers >> 14
        return (_RUNS_ON | low << 8 | middle << 16 | high << 24).astype("<u4")[tokens.spelling]
