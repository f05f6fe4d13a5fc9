"""Reduces the spellings of a name to one key. Keys are compared, never shown."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_SEMANTIC_TAG = re.compile(
    r"\((?:disorder|finding|event|situation|observable entity|morphologic abnormality|substance|product)\)"
)
_POSSESSIVE_OR_ACCENT = re.compile("['\N{RIGHT SINGLE QUOTATION MARK}]s\\b|[\u0300-\u036f]")
_WORD = re.compile(r"[^\W_]+|\+")
_BRITISH = re.compile(r"[ao](?=e.)|(?<=..o)u(?=rs?$)")
_PLURAL = re.compile(r"(?<=...)(?:(?<![siu])s|es?)$")
_EMPTY_WORDS = frozenset({"of", "the", "in", "unspecified", "nos", "usp"})


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    word = _BRITISH.sub("", word).replace("sulph", "sulf")
    return _PLURAL.sub("", word)


def stems(name: str) -> tuple[str, ...]:
    """A name's words in order, without case, accents, SNOMED tags, plurals or British spelling."""
    text = unicodedata.normalize("NFKD", name).casefold()
    text = _POSSESSIVE_OR_ACCENT.sub("", _SEMANTIC_TAG.sub("", text))
    return tuple(_stem(word) for word in _WORD.findall(text) if word not in _EMPTY_WORDS)


@lru_cache(maxsize=200_000)
def name_key(name: str, ignoring: frozenset[str] = frozenset()) -> str:
    """Equal for "Oedema, peripheral" and "Peripheral edema (disorder)". `ignoring` holds stems."""
    return " ".join(sorted(stem for stem in stems(name) if stem not in ignoring))
