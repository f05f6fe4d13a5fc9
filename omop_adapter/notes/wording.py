"""Fingerprints the text around each mention, so that SQL can recognise it in a later note."""

import numpy as np
from numpy.typing import NDArray

from omop_adapter.notes.tokens import Mask, Positions, Shape, Tokens

# With a number or one of these, even a short sentence tells of one particular occasion.
_DETAILS = (
    *("since", "ago", "yesterday", "overnight", "morning", "afternoon", "evening", "last", "after"),
    *("two", "three", "four", "five", "six", "twice"),
)


def mix(*parts: NDArray[np.integer]) -> Positions:
    """Hash several arrays of integers into one of positive 63-bit ids, with SplitMix64's finaliser."""
    state = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        state = state + part.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return (state >> np.uint64(1)).astype(np.int64)


def describe_wording(
    tokens: Tokens, sentences: Positions, positions: Positions, sections: Positions
) -> dict[str, Positions | Mask]:
    """A hash and a word count of the sentence at each position, and of the passage of three around it.

    The hashes ignore case, punctuation and word order, which an editor or a sorted list may change.
    """
    starts = sentences[:-1]
    hashes = np.add.reduceat(tokens.hashes(), starts)
    words = np.add.reduceat(tokens.shape != Shape.SYMBOL, starts, dtype=np.int64)
    detailed = np.logical_or.reduceat((tokens.shape == Shape.NUMBER) | tokens.among(_DETAILS), starts)
    texts = tokens.text_of(starts)
    own = np.searchsorted(starts, positions, side="right") - 1

    passage_hash, passage_words = hashes[own], words[own]
    for neighbour in (np.maximum(own - 1, 0), np.minimum(own + 1, len(starts) - 1)):
        belongs = (neighbour != own) & (texts[neighbour] == texts[own])
        passage_hash += hashes[neighbour] * belongs
        passage_words += words[neighbour] * belongs
    return {
        "sentence_id": mix(hashes[own], sections),
        "sentence_words": words[own],
        "detailed": detailed[own],
        "passage_id": mix(passage_hash, sections),
        "passage_words": passage_words,
    }
