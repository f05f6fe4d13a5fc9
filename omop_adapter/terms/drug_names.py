"""Reads the ingredients out of a product's name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from omop_adapter.files.tabular import read_table
from omop_adapter.terms.lexicon import Entry, builtin_auxiliaries, builtin_drugs, split_cell
from omop_adapter.terms.names import stems

_SOLVENT = "Solvent or fluid"
_UNIT = r"(?:mg|mcg|ug|g|gm|grams?|ml|l|meq|mmol|unt|units?|iu|hr|actuat|%)"
_STRENGTH = re.compile(
    rf"(?<![\w.])\d[\d.,]{{0,12}} ?{_UNIT}(?: ?/ ?[\d.]{{0,12}} ?{_UNIT})?(?![a-z])", re.IGNORECASE
)
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_COMPONENTS = re.compile(r" / | \+ ")
_FLUSH = re.compile(r"\bflush\b(?!.free)|heparin (?:lock|dwell)", re.IGNORECASE)
# "Lidocaine without epinephrine", "non-aspirin pain reliever", "caffeine free".
_SAID_TO_BE_ABSENT = re.compile(
    r"\b(?:without|w/o|non)[ -]\w+|\b\w+[ -]free\b(?! (?:base|acid|water|text))", re.IGNORECASE
)
_VACCINE = re.compile(r"vaccin|toxoid", re.IGNORECASE)


@cache
def _product_words() -> dict[str, frozenset[str]]:
    """Stems of the words in a product's name that are no ingredient, by kind and under "all"."""
    rows = read_table(Path(__file__).with_name("product_words.csv"), ["kind", "words"]).to_pylist()
    kinds = {row["kind"]: frozenset(stems(" ".join(split_cell(row["words"])))) for row in rows}
    return kinds | {"all": frozenset().union(*kinds.values())}


def is_vaccine(name: str | None, vocabulary_id: str | None) -> bool:
    return vocabulary_id == "CVX" or bool(_VACCINE.search(name or ""))


def is_flush(name: str) -> bool:
    return bool(_FLUSH.search(name))


def has_strength(name: str) -> bool:
    return bool(_STRENGTH.search(name))


def bare_name(name: str) -> str:
    """For "Zorbamycin HCl 5 mg tablet", "zorbamycin"."""
    return _without_form(_STRENGTH.sub(" ", name), set())


class DrugNameReader:
    """Finds the lexicon's ingredients, and any others it is given, in names."""

    def __init__(self, others: Iterable[Entry] = ()) -> None:
        self._auxiliaries = {entry.name: entry for entry in builtin_auxiliaries()}
        self._phrases: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in builtin_drugs() + builtin_auxiliaries():
            for phrase in {stems(name) for name in entry.names}:
                self._phrases[phrase].append(entry)
        for entry in others:
            phrase = stems(entry.name)
            # A vocabulary lists sodium and citrate as ingredients, but in a product's name they are salts.
            if phrase not in self._phrases and not _product_words()["all"].issuperset(phrase):
                self._phrases[phrase].append(entry)
        self._longest = max(map(len, self._phrases))

    def read(self, name: str) -> tuple[set[Entry], set[str]]:
        """The known ingredients in a name, and the names of the others with strength and form taken off."""
        if is_flush(name):
            return {self._auxiliaries["line flush"]}, set()
        name = _SAID_TO_BE_ABSENT.sub(" ", name)
        known: set[Entry] = set()
        unknown: set[str] = set()
        # A bare unit takes each strength's place, to keep the words on either side apart.
        for component in _COMPONENTS.split(_STRENGTH.sub(" mg ", name)):
            found, covered = self._scan(stems(component))
            known |= found
            # Beside a solvent, other words name the drug in it. Beside a feed, they name its flavour.
            if all(entry.drug_class == _SOLVENT for entry in found) and (
                rest := _without_form(component, covered)
            ):
                unknown.add(rest)
        active = {entry for entry in known if not self._is_auxiliary(entry)}
        if active or unknown:
            return _most_specific(active), unknown
        if not known and _product_words()["container"].intersection(stems(name)):
            return {self._auxiliaries["diluent"]}, set()
        return known, set()

    def _is_auxiliary(self, entry: Entry) -> bool:
        return self._auxiliaries.get(entry.name) is entry

    def _scan(self, words: tuple[str, ...]) -> tuple[set[Entry], set[str]]:
        """Longest known phrases from left to right, and the words that they cover."""
        found: set[Entry] = set()
        covered: set[str] = set()
        start, follows_active = 0, False
        while start < len(words):
            # The sodium phosphate of "dexamethasone sodium phosphate" is no ingredient.
            if follows_active and words[start] in _product_words()["salt"]:
                start += 1
                continue
            phrases = (words[start : start + length] for length in range(self._longest, 0, -1))
            phrase = next((phrase for phrase in phrases if phrase in self._phrases), ())
            entries = self._phrases.get(phrase, [])
            found.update(entries)
            covered.update(phrase)
            follows_active = not all(map(self._is_auxiliary, entries))
            start += len(phrase) or 1
        return found, covered


def _without_form(component: str, covered: set[str]) -> str:
    """What is left of a name without its salt, form and brand. Empty if no real word is."""
    spare = _product_words()["all"] | covered
    words = re.findall(r"[^\W_]+", _BRACKETED.sub(" ", component))
    rest = " ".join(word for word in words if not spare.issuperset(stems(word))).lower()
    return rest.lstrip("0123456789 ") if re.search(r"[^\W\d]{4}", rest) else ""


def _most_specific(entries: set[Entry]) -> set[Entry]:
    """Drops "insulin" beside "insulin lispro"."""
    words = {entry: set(stems(entry.name)) for entry in entries}
    return {entry for entry in entries if not any(words[entry] < other for other in words.values())}
