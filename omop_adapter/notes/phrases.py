"""Finds many phrases at once with a trie of words, which every place in a batch descends together.

Matches fall on whole words, whatever the blanks between them, and the cost hardly depends on the number of
phrases. It is quicker than an Aho-Corasick library, whose matches arrive as Python objects.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from omop_adapter.notes.spans import Spans, without_overlaps
from omop_adapter.notes.tokens import Mask, Positions, Tokens

_NONE = -1


class _Level(NamedTuple):
    """The trie's nodes at one depth, sorted by key: the parent's index and the word, as one number."""

    keys: Positions
    labels: Positions
    has_children: Mask


class PhraseMatcher:
    """Finds the longest phrase at each place, left to right, or with `overlapping` every one.

    A match is labelled with the index of its phrase. Phrases with equal forms share the first one's label.
    """

    def __init__(self, phrases: Sequence[str], *, overlapping: bool = False) -> None:
        tokens = Tokens(pa.array([phrase.strip() for phrase in phrases], pa.large_string()))
        self._overlapping = overlapping
        self._words = tokens.forms
        self._unknown = len(tokens.forms)
        self._levels: list[_Level] = []
        #: For each phrase, the label that its matches carry.
        self.labels = np.full(len(phrases), _NONE)

        lengths = np.diff(tokens.text_starts)
        unfinished = np.flatnonzero(lengths)
        nodes = np.zeros(len(unfinished), np.int64)
        for depth in range(lengths.max(initial=1)):
            words = tokens.form[tokens.text_starts[unfinished] + depth]
            keys, nodes = np.unique(self._key(nodes, words), return_inverse=True)
            ends_here = lengths[unfinished] == depth + 1
            last_nodes, first_phrases = np.unique(nodes[ends_here], return_index=True)
            labels = np.full(len(keys), _NONE)
            labels[last_nodes] = unfinished[ends_here][first_phrases]
            self.labels[unfinished[ends_here]] = labels[nodes[ends_here]]
            unfinished, nodes = unfinished[~ends_here], nodes[~ends_here]
            self._levels.append(_Level(keys, labels, np.bincount(nodes, minlength=len(keys)) > 0))

    def find(self, tokens: Tokens, barriers: Positions, hidden: Positions | None = None) -> Spans:
        """Find the phrases. None runs on into a token at one of the `barriers`, or uses a `hidden` one."""
        word_of_form = np.fromiter(map(self._words.get, tokens.forms, repeat(self._unknown)), np.int64)
        root = np.full(self._unknown + 1, _NONE)
        root[self._levels[0].keys] = np.arange(len(self._levels[0].keys))
        may_start = (root[word_of_form] != _NONE).take(tokens.form)
        may_continue = np.ones(len(tokens) + 1, bool)
        may_continue[barriers] = may_continue[-1] = False
        if hidden is not None:
            may_start[hidden] = may_continue[hidden] = False

        starts = np.flatnonzero(may_start)
        nodes = root[word_of_form[tokens.form[starts]]]
        found = []
        for depth, level in enumerate(self._levels):
            if depth:
                keys = self._key(nodes, word_of_form[tokens.form[starts + depth]])
                nodes = np.searchsorted(level.keys, keys)
                exists = np.flatnonzero(level.keys.take(nodes, mode="clip") == keys)
                starts, nodes = starts[exists], nodes[exists]
            labels = level.labels[nodes]
            found.append(Spans(starts, starts + depth + 1, labels)[np.flatnonzero(labels != _NONE)])
            goes_on = np.flatnonzero(level.has_children[nodes] & may_continue[starts + depth + 1])
            starts, nodes = starts[goes_on], nodes[goes_on]
            if not len(starts):
                break
        matches = Spans.in_order(found[::-1])
        return matches if self._overlapping else without_overlaps(matches)

    def _key(self, parents: Positions, words: Positions) -> Positions:
        return parents * (self._unknown + 1) + words
