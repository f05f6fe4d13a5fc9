"""Read the terms of an ontology in OBO 1.2 or 1.4 format, such as HPO or Mondo."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from omop_adapter.errors import InputError
from omop_adapter.files.limits import MAX_OBO_LINE_CHARACTERS
from omop_adapter.files.sources import StrPath, walk

_ESCAPE = re.compile(r"\\(.)")
_ESCAPED_BLANKS = {"n": " ", "t": " ", "W": " "}
# A value ends at an unescaped "!" (a comment) or "{" (trailing modifiers).
_PLAIN_VALUE = re.compile(r"(?:[^\\!{]|\\.)*+")
_SYNONYM = re.compile(r'"((?:[^\\"]|\\.)*+)"\s*(\w*)')
_TAGS = frozenset({"id", "name", "is_obsolete", "synonym", "is_a", "xref"})

_Stanza = dict[str, list[str]]


@dataclass(frozen=True)
class OboTerm:
    """One current term. `synonyms` holds the exact ones only, as the others mean something else."""

    id: str
    name: str
    synonyms: tuple[str, ...]
    parents: tuple[str, ...]
    xrefs: tuple[str, ...]


def read_obo(path: StrPath) -> list[OboTerm]:
    """Return the terms of an OBO file, plain or compressed, without the obsolete ones."""
    terms: list[OboTerm] = []
    for source in walk(path):
        with io.TextIOWrapper(source.open(), encoding="utf-8-sig") as text:
            lines = iter(partial(text.readline, MAX_OBO_LINE_CHARACTERS + 1), "")
            try:
                terms.extend(_parse(lines, source.name))
            except UnicodeDecodeError as error:
                raise InputError(f"{source.name}: an OBO file must be UTF-8 text") from error
    if not terms:
        raise InputError(f"{path}: no [Term] with an id and a name; is this an OBO file?")
    return terms


def _parse(lines: Iterable[str], file_name: str) -> Iterator[OboTerm]:
    for line_number, stanza in _term_stanzas(lines, file_name):
        place = f"{file_name}, term at line {line_number}"
        if not stanza["id"]:
            raise InputError(f"{place}: it has no id")
        if len(stanza["id"]) > 1:
            raise InputError(f"{place}: it has two ids; is a [Term] line missing?")
        # A nameless stanza only declares an id imported from another ontology.
        if stanza["name"] and "true" not in map(_plain, stanza["is_obsolete"]):
            yield OboTerm(
                id=_plain(stanza["id"][0]),
                name=_plain(stanza["name"][0]),
                synonyms=tuple(_exact_synonyms(stanza["synonym"], place)),
                parents=tuple(map(_identifier, stanza["is_a"])),
                xrefs=tuple(map(_identifier, stanza["xref"])),
            )


def _term_stanzas(lines: Iterable[str], file_name: str) -> Iterator[tuple[int, _Stanza]]:
    opened_at = 0
    stanza: _Stanza = defaultdict(list)
    for line_number, line in enumerate(lines, start=1):
        if len(line) > MAX_OBO_LINE_CHARACTERS:
            raise InputError(
                f"{file_name}, line {line_number}: is longer than {MAX_OBO_LINE_CHARACTERS:,} characters"
            )
        tag, _, value = line.lstrip().partition(":")
        if tag.startswith("["):
            if opened_at:
                yield opened_at, stanza
            opened_at = line_number if tag.startswith("[Term]") else 0
            stanza = defaultdict(list)
        elif opened_at and tag in _TAGS:
            stanza[tag].append(value.strip())
    if opened_at:
        yield opened_at, stanza


def _exact_synonyms(values: list[str], place: str) -> Iterator[str]:
    for value in values:
        synonym = _SYNONYM.match(value)
        if synonym is None:
            raise InputError(f"{place}: a synonym is not in double quotes")
        if synonym[2] == "EXACT":
            yield _unescape(synonym[1])


def _plain(value: str) -> str:
    return _unescape(_PLAIN_VALUE.findall(value)[0]).strip()


def _identifier(value: str) -> str:
    return _plain(value).partition(" ")[0]


def _unescape(value: str) -> str:
    return _ESCAPE.sub(lambda escape: _ESCAPED_BLANKS.get(escape[1], escape[1]), value)
