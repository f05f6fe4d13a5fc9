"""Cut a batch of texts into words and symbols, all at once, as arrays.

Python looks only at each distinct spelling; everything that grows with the text runs in NumPy and Arrow.
"""

import hashlib
import re
import unicodedata
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache
from itertools import count

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]

# The form of every four-digit year, so that one cue ("in 2000") stands for them all.
_ANY_YEAR = "2000"
_YEAR = re.compile(r"(19|20)\d\d")
_BRITISH_SPELLING = re.compile(r"[ao](?=e[a-z])|(?<=[a-z]{3}o)u(?=r)")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_APOSTROPHES = "'\u2019"
_HYPHENS = "-\u2010\u2011"
_PLAIN_PUNCTUATION = str.maketrans("\u2019\u2010\u2011\u2012\u2013\u2014\u2212\u3002", "'------.")
_DESCRIPTION = np.dtype(
    [("form", "O"), ("size", "i8"), ("shape", "u1"), ("line_breaks", "u1"), ("hash", "u8")]
)


class Shape(IntEnum):
    """How a token is written."""

    SYMBOL = 0
    NUMBER = 1
    LOWER = 2
    TITLE = 3
    UPPER = 4


# What a character does to the token around it.
_BLANK, _LETTER, _SYMBOL, _HYPHEN, _APOSTROPHE = range(5)


class Tokens:
    """The tokens of several texts, numbered straight through. A position is an index into them.

    A token's form ignores case, accents, a possessive ending and British spelling. Blanks, and a hyphen
    between two words, only separate tokens.
    """

    def __init__(self, texts: pa.Array) -> None:
        texts = texts.cast(pa.large_string()).fill_null("")
        offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, texts.offset * 8)
        self._data = texts.buffers()[2][int(offsets[0]) : int(offsets[-1])]
        self._text_offsets = offsets - offsets[0]
        data = np.frombuffer(self._data, np.uint8)
        non_ascii = np.flatnonzero(data >= 0x80)
        self._trailing_bytes = non_ascii[data[non_ascii] < 0xC0]
        self._offsets = _token_offsets(data, non_ascii, self._text_offsets)

        spellings = self._cut(self._offsets).dictionary_encode()
        described = np.fromiter(map(_describe, spellings.dictionary.to_pylist()), _DESCRIPTION)
        self._spelling = spellings.indices.to_numpy().astype(np.int64)
        self._sizes = described["size"].copy()
        self._hashes = described["hash"].copy()
        forms = described["form"].tolist()
        #: The number of each distinct form, and of each token's.
        self.forms: dict[str, int] = dict(zip(dict.fromkeys(forms), count()))
        self.form: Positions = np.fromiter(map(self.forms.get, forms), np.int64).take(self._spelling)
        self.shape = described["shape"].take(self._spelling)
        self.line_breaks_after = described["line_breaks"].take(self._spelling)
        #: The first position of each text, and then the number of tokens.
        self.text_starts: Positions = np.searchsorted(self._offsets, self._text_offsets)

    def __len__(self) -> int:
        return len(self._spelling)

    def among(self, forms: Collection[str], at: Positions | None = None) -> Mask:
        """Whether each token, or each one `at` some positions, has one of these forms."""
        listed = np.zeros(len(self.forms), bool)
        listed[[self.forms[form] for form in forms if form in self.forms]] = True
        return listed.take(self.form if at is None else self.form.take(at, mode="clip"))

    def hashes(self) -> NDArray[np.uint64]:
        """A hash of each word's form that is the same in every batch; 0 for symbols."""
        return self._hashes.take(self._spelling)

    def text_of(self, positions: Positions) -> Positions:
        """The index of the text that holds each position."""
        return np.searchsorted(self.text_starts, positions, side="right") - 1

    def bytes_between(self, starts: Positions, ends: Positions) -> Positions:
        """The size of each run of tokens, with its blanks."""
        return self._offsets[ends] - self._offsets[starts]

    def is_prefix(self, marks: Positions) -> Mask:
        """Whether each mark follows a blank or "(" and touches the next token, as in "-fever"."""
        opens = self._has_blank_after(marks - 1) | self.among("(", marks - 1)
        return (opens | np.isin(marks, self.text_starts)) & ~self._has_blank_after(marks)

    def characters(self, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        """Turn runs of tokens into character offsets within their texts."""
        origin = self._to_characters(self._text_offsets)[self.text_of(starts)]
        first, last = self._byte_range(starts, ends)
        return self._to_characters(first) - origin, self._to_characters(last) - origin

    def covering(self, texts: Positions, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        """Turn character offsets within texts into the runs of tokens that cover them."""
        origin = self._to_characters(self._text_offsets)[texts]
        offsets = self._to_characters(self._offsets)
        return np.searchsorted(offsets, origin + starts, "right") - 1, np.searchsorted(offsets, origin + ends)

    def quote(self, starts: Positions, ends: Positions) -> pa.Array:
        """The text of runs of tokens that are in order and do not overlap."""
        edges = np.column_stack(self._byte_range(starts, ends)).ravel()
        return self._cut(np.append(edges, self._data.size)).take(np.arange(0, len(edges), 2))

    def _byte_range(self, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        return self._offsets[starts], self._offsets[ends - 1] + self._sizes[self._spelling[ends - 1]]

    def _has_blank_after(self, positions: Positions) -> Mask:
        return self._byte_range(positions, positions + 1)[1] < self._offsets[positions + 1]

    def _to_characters(self, byte_offsets: Positions) -> Positions:
        return byte_offsets - np.searchsorted(self._trailing_bytes, byte_offsets)

    def _cut(self, offsets: Positions) -> pa.Array:
        return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), self._data)


def _token_offsets(data: NDArray[np.uint8], non_ascii: Positions, text_offsets: Positions) -> Positions:
    """The byte at which each token starts, and then the number of bytes."""
    # One blank past the end gives every byte a neighbour on both sides.
    roles = np.frombuffer(bytearray(data.data).translate(_ASCII_ROLES) + bytes([_BLANK]), np.uint8)
    roles[non_ascii] = _non_ascii_roles(data[non_ascii])
    starts_text = np.zeros(len(roles), bool)
    starts_text[text_offsets] = True

    joiners = np.flatnonzero((roles == _HYPHEN) | (roles == _APOSTROPHE))
    after = joiners + np.where(data[joiners] < 0x80, 1, 3)
    between_words = (roles[joiners - 1] == _LETTER) & (roles[after] == _LETTER)
    between_words &= ~starts_text[joiners] & ~starts_text[after]
    joined_role = np.where(roles[joiners] == _HYPHEN, _BLANK, _LETTER)
    roles[joiners] = np.where(between_words, joined_role, _SYMBOL)
    multi_byte = between_words & (after > joiners + 1)
    for trailing in (1, 2):
        roles[joiners[multi_byte] + trailing] = joined_role[multi_byte]

    starts = (roles == _SYMBOL) | starts_text
    is_letter = roles == _LETTER
    starts[1:] |= is_letter[1:] & ~is_letter[:-1]
    return np.flatnonzero(starts)


def _non_ascii_roles(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The role of each byte of some multi-byte characters."""
    code_points = np.frombuffer(data.tobytes().decode().encode("utf-32-le"), np.uint32)
    distinct, which = np.unique(code_points, return_inverse=True)
    by_character = np.array([_role(chr(code_point)) for code_point in distinct], np.uint8)[which]
    leads = data >= 0xC0
    roles = by_character[np.cumsum(leads) - 1]
    roles[~leads & (roles != _LETTER)] = _BLANK
    return roles


def _role(character: str) -> int:
    category = unicodedata.category(character)
    if character in _HYPHENS:
        return _HYPHEN
    if character in _APOSTROPHES:
        return _APOSTROPHE
    if character.isspace() or category in ("Cc", "Cf"):
        return _BLANK
    # Chinese and Japanese put no blanks between words, so each of their characters is a token.
    is_wide = unicodedata.east_asian_width(character) == "W"
    return _LETTER if category[0] in "LNM" and not is_wide else _SYMBOL


_ASCII_ROLES = bytes(_role(chr(byte)) for byte in range(128)).ljust(256, b"\0")
_ASCII_BLANKS = "".join(chr(byte) for byte in range(128) if _ASCII_ROLES[byte] == _BLANK)


@lru_cache(maxsize=1 << 18)
def _describe(spelling: str) -> tuple[str, int, int, int, int]:
    """The form, size in bytes, shape, following line breaks and hash of a token with its trailing blanks."""
    blanks = _ASCII_BLANKS if spelling.isascii() else "".join(c for c in set(spelling) if _role(c) == _BLANK)
    token = spelling.rstrip(blanks)
    token = token.rstrip(_HYPHENS) or token
    # Blanks that open a text make an empty token, which stands for a line break.
    line_breaks = len(_LINE_BREAK.findall(spelling, len(token))) if token else 1
    form, shape = form_of(token), _shape(token)
    digest = b"" if shape == Shape.SYMBOL else hashlib.blake2b(form.encode(), digest_size=8).digest()
    return form, len(token.encode()), shape, min(line_breaks, 2), int.from_bytes(digest)


def form_of(token: str) -> str:
    """What is compared when tokens are matched."""
    if not token.isascii():
        decomposed = unicodedata.normalize("NFKD", token.translate(_PLAIN_PUNCTUATION))
        token = "".join(character for character in decomposed if not "\u0300" <= character <= "\u036f")
    form = token.casefold()
    if len(form) > 1:
        form = form.removesuffix("'s").replace("'", "")
    if len(form) > 5:
        return _BRITISH_SPELLING.sub("", form)
    return _ANY_YEAR if _YEAR.fullmatch(form) else form


def _shape(token: str) -> int:
    if not token[:1].isalnum():
        return Shape.SYMBOL
    if token[0].isdigit():
        return Shape.NUMBER
    if not token[0].isupper():
        return Shape.LOWER
    singular = token.removesuffix("s")
    return Shape.UPPER if len(singular) > 1 and singular.isupper() else Shape.TITLE
