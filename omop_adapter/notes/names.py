"""Which names are safe to look for in free text, and in what spellings."""

import re
from functools import cache

from omop_adapter.notes import rules

# Shorter abbreviations each have many meanings, and longer names than this are never written out.
MIN_NAME_CHARACTERS = 4
MAX_NAME_CHARACTERS = 80

_SEMANTIC_TAG = re.compile(r" \((?:disorder|finding|situation|event|substance|morphologic abnormality)\)$")
_CODING_SUFFIX = re.compile(r",? (?:NOS|NEC|unspecified|unspecified site|site not specified)$")
_LEADING_ABBREVIATION = re.compile(r"^(?:[A-Z][A-Za-z0-9]{0,4}[A-Z0-9] - |\[[A-Z]\] ?)")
# A name such as "No pain" or "History of asthma" would swallow the cue that it opens with.
_OPENS_WITH_CUE = re.compile(
    r"(?:no|not|without|denies|(?:family |past |personal )?history of|h/o|fh|suspected|possible"
    r"|at risk|risk of|allergy to|allergic to)\b"
)


def plural(name: str) -> str:
    name = name.rstrip()
    if name.endswith(("ss", "sh", "ch", "x")):
        return name + "es"
    if name.endswith("sis"):
        return name[:-2] + "es"
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return name[:-1] + "ies"
    return name + "s" if name[-1:].isalpha() and not name.endswith("s") else name


def needs_capitals(name: str) -> bool:
    """Whether a name is an abbreviation that is something else in small letters, as "ALL" and "MS" are."""
    return name.isupper() and (len(name) <= 2 or name.lower() in _words("abbreviation_lookalikes"))


def without_tag(name: str) -> str:
    """A concept's name without the kind that SNOMED CT appends, such as "(disorder)"."""
    return _SEMANTIC_TAG.sub("", name.strip())


def searchable(name: str) -> str | None:
    """A vocabulary's name as a writer would put it, or None if looking for it would raise false alarms."""
    name = _LEADING_ABBREVIATION.sub("", _CODING_SUFFIX.sub("", without_tag(name)))
    lower = name.lower()
    if lower in _words("too_general") or _OPENS_WITH_CUE.match(lower):
        return None
    return name if MIN_NAME_CHARACTERS <= len(name) <= MAX_NAME_CHARACTERS else None


@cache
def _words(listing: str) -> frozenset[str]:
    return frozenset(rules.expand(rules.load("everyday_words")[listing]))
