"""Loads the cue rules and section headings, which are kept as data beside this file."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from typing import Any, Literal

import numpy as np

from omop_adapter.notes.phrases import PhraseMatcher
from omop_adapter.notes.spans import Spans
from omop_adapter.notes.tokens import Positions, Tokens

FLAGS = ("negated", "historical", "hypothetical", "other_person", "allergy")

_ALTERNATIVES = re.compile(r"\{(.*?)\}")


@dataclass(frozen=True)
class Rule:
    """A list of cues and their effect. The head of cues.toml explains each field."""

    name: str
    cues: str
    sets: tuple[str, ...] = ()
    clears: tuple[str, ...] = ()
    looks: Literal["ahead", "back"] | None = None
    reach: int = 0
    over_lists: bool = False
    over_semicolons: bool = False
    closing: bool = False
    touching: bool = False
    drugs_only: bool = False
    stops: tuple[str, ...] = ()


def load(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text(encoding="utf-8"))


def expand(listing: str) -> Iterator[str]:
    """The phrases of a list, with each {a,b} written out."""
    for template in re.split(r"[|\n]", listing):
        parts = _ALTERNATIVES.split(template)
        choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
        yield from filter(None, (" ".join("".join(choice).split()) for choice in product(*choices)))


class PhraseLists:
    """Named lists of phrases, searched together. One phrase may be in several."""

    def __init__(self, listings: dict[str, str], *, overlapping: bool = False) -> None:
        entries = [(name, phrase) for name, listing in listings.items() for phrase in expand(listing)]
        self._matcher = PhraseMatcher([phrase for _, phrase in entries], overlapping=overlapping)
        self._holds = {name: np.zeros(len(entries), bool) for name in listings}
        for (name, _), label in zip(entries, self._matcher.labels, strict=True):
            self._holds[name][label] = True

    def find(self, tokens: Tokens, barriers: Positions, hidden: Positions | None = None) -> dict[str, Spans]:
        """The matches of each list."""
        found = self._matcher.find(tokens, barriers, hidden)
        return {name: found[np.flatnonzero(holds[found.label])] for name, holds in self._holds.items()}
