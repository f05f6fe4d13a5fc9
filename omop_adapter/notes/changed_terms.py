"""Works out which notes a change of terms can affect, so that one new code does not mean reading them all."""

import re

import pyarrow as pa

from omop_adapter.database import Database
from omop_adapter.notes.glossary import Glossary
from omop_adapter.notes.tokens import form_of

# Past this many, a search for the changed names costs about as much as reading.
MAX_NAMES_SEARCHED = 300

_ANY_TEXT = "^"
_PLAIN_WORD = re.compile(r"[a-z]+")
# An accented or unusual letter may be read as a plain one, so a note with one is always a candidate.
_UNUSUAL_LETTER = (
    "[\u00aa\u00ba\u00c0-\u036f\u1d00-\u1eff\u2070-\u218f\ufb00-\ufb06\uff21-\uff5a\U0001d400-\U0001d7ff]"
)


def _describe(glossary: Glossary) -> dict[str, str]:
    """Each name, with its meaning as text."""
    meanings = (
        "; ".join([f"{id_} {domain} {name}" for id_, name, domain in each]) for each in glossary.meanings
    )
    return dict(zip(glossary.names, meanings, strict=True))


def record_terms(db: Database, glossary: Glossary) -> str | None:
    """Store the terms. If any has changed, return a pattern that lower-cased notes holding one will match."""
    stored = db.read("results.note_term").to_pydict()
    before = dict(zip(stored["name"], stored["meaning"], strict=True))
    now = _describe(glossary)
    if before == now:
        return None
    db.execute("notes/forget_terms")
    db.append("results.note_term", pa.table({"name": list(now), "meaning": list(now.values())}))
    changed = {name for name, _ in before.items() ^ now.items()}
    if len(changed) > MAX_NAMES_SEARCHED:
        return _ANY_TEXT
    return "|".join([_UNUSUAL_LETTER, *sorted(set(map(_telltale, changed)))])


def _telltale(name: str) -> str:
    """A pattern for the longest word of a name, in every spelling that is read as that word."""
    words = [word for part in name.split() for word in _PLAIN_WORD.findall(form_of(part))]
    longest = max(words, key=len, default="")
    # A plural may change the last two letters; British spelling adds a letter before "e" or "r".
    stem = re.sub("(is|y)$", "", longest)
    return "['\u2019]?".join({"e": "[ao]?e", "r": "u?r"}.get(letter, letter) for letter in stem) or _ANY_TEXT
