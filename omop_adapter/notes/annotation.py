"""`annotate`: the mentions in any texts, without a database."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from omop_adapter.errors import InputError
from omop_adapter.notes.annotator import MAX_TEXT_CHARACTERS, Annotator
from omop_adapter.notes.dictionary import Dictionary
from omop_adapter.notes.glossary import Concept, Glossary
from omop_adapter.notes.rules import FLAGS
from omop_adapter.notes.term_files import read_terms
from omop_adapter.terms.lexicon import Entry, builtin_drugs, builtin_findings

if TYPE_CHECKING:
    import pandas as pd

Terms = str | os.PathLike[str] | Mapping[Any, Any] | Iterable[str | os.PathLike[str] | Entry]

_COLUMNS = ["text_index", "term", "start", "end", *FLAGS, "section", "text", "domain", "concept_id"]


def annotate(texts: str | Iterable[str | None], terms: Terms | None = None) -> pd.DataFrame:
    """Find terms in texts, with what the words around each one say about it.

    `terms` is a list of strings or lexicon entries, a mapping from each term to its synonyms or concept id,
    or the path of a CSV or OBO file. It defaults to the built-in lexicon. The longest match wins.

    Returns one row per mention: `text_index` (the text's position), `term`, `start` and `end` (so that
    `texts[text_index][start:end]` is `text`), the flags `negated`, `historical`, `hypothetical`,
    `other_person` and `allergy`, and `section`, `domain` and `concept_id`.
    """
    entries = builtin_findings() + builtin_drugs() if terms is None else _entries(terms)
    concepts = [
        (each, Concept(next(iter(each.concept_ids), None), each.name, each.domain)) for each in entries
    ]
    glossary = Glossary()
    glossary.add_names(concepts)
    glossary.add_synonyms(concepts)
    mentions = Annotator(Dictionary(glossary.names), glossary.meanings).read(_as_array(texts))

    frame = mentions.rename_columns({"concept_name": "term"}).select(_COLUMNS).to_pandas()
    # Through floats, as a column with gaps would go by default, a 64-bit id would lose digits.
    frame["concept_id"] = mentions["concept_id"].to_pandas(integer_object_nulls=True).astype("Int64")
    return frame


def _as_array(texts: str | Iterable[str | None]) -> pa.Array:
    import pandas as pd

    if isinstance(texts, pd.DataFrame | Mapping):
        raise InputError("texts must be a list or a column of strings, not a table or a mapping")
    encoded = []
    for index, text in enumerate([texts] if isinstance(texts, str) else texts):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"Text {index} is of type {type(text).__name__}, not a string")
        if isinstance(text, str) and len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(f"Text {index} is longer than {MAX_TEXT_CHARACTERS:,} characters; split it")
        # UTF-8 has no place for a lone surrogate; one "?" in its stead keeps the offsets right.
        encoded.append(text.encode(errors="replace") if isinstance(text, str) else b"")
    return pa.array(encoded, pa.large_binary()).view(pa.large_string())


def _entries(terms: Terms) -> Iterator[Entry]:
    if isinstance(terms, str | os.PathLike):
        yield from read_terms(terms)
    elif isinstance(terms, Mapping):
        yield from (_mapped_entry(key, value) for key, value in terms.items())
    else:
        for term in terms:
            if isinstance(term, os.PathLike):
                yield from read_terms(term)
            else:
                yield term if isinstance(term, Entry) else _entry(term)


def _mapped_entry(key: Any, value: Any) -> Entry:
    """A mapping's item: a term with its synonyms, a term with its id, or an id with its names."""
    values = list(value) if isinstance(value, list | tuple | set | frozenset) else [value]
    parts = [part for part in (key, *values) if part is not None]
    names = [part for part in parts if not isinstance(part, Integral)]
    concept_ids = tuple(int(part) for part in parts if isinstance(part, Integral))
    return replace(_entry(*names or [key]), concept_ids=concept_ids)


def _entry(*names: Any) -> Entry:
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"A term must be a string with something in it, not {name!r}")
    return Entry(names[0], "Drug" if names[0].lower() in _drug_names() else "Condition", names[1:])


@cache
def _drug_names() -> frozenset[str]:
    return frozenset(name.lower() for entry in builtin_drugs() for name in entry.names)
