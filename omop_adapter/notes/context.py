"""Decides which mentions are negated, historical, hypothetical, about another person or an allergy."""

import numpy as np

from omop_adapter.notes import rules
from omop_adapter.notes.layout import Layout
from omop_adapter.notes.rules import Rule
from omop_adapter.notes.spans import (
    Spans,
    every_position,
    inside,
    is_marked,
    last_at_or_before,
    merge,
    next_at_or_after,
)
from omop_adapter.notes.tokens import Mask, Positions, Shape, Tokens

_LIST_SEPARATORS = (",", "and", "or", "nor", "/", ";")
_LEAD_INS = ("following", "including", "include", "includes", "for", "of", "to")
# These stay cues when they are terms too, as in "allergy to penicillin".
_ALWAYS_CUES = ("allergy", "allergies", "allergic", "intolerance", "hypersensitivity")
# After these, the mention before them is the subject of a clause of its own: "no fever, cough persists".
_PREDICATES = (
    *("persists", "persisted", "continues", "improving", "improved", "resolving", "worse", "worsening"),
    *("stable", "unchanged", "started", "began", "twice", "x", "x1", "x2", "x3"),
    *("appeared", "recurred", "lingers", "ongoing", "productive"),
)


class CueRules:
    """The rules of cues.toml."""

    def __init__(self) -> None:
        settings = rules.load("cues")
        self._rules = [Rule(**rule) for rule in settings["rule"]]
        self._cues = rules.PhraseLists({rule.name: rule.cues for rule in self._rules})
        self._stops = rules.PhraseLists(settings["stops"], overlapping=True)

    def apply(
        self, tokens: Tokens, layout: Layout, sentences: Positions, mentions: Spans, is_drug: Mask
    ) -> dict[str, Mask]:
        """Each flag, for each mention."""
        hidden = every_position(mentions)
        hidden = hidden[~tokens.among(_ALWAYS_CUES, hidden)]
        cues = self._cues.find(tokens, layout.barriers, hidden)
        hidden = np.concatenate([hidden, every_position(cues["lookalike"])])
        phrases = cues | self._stops.find(tokens, layout.barriers, hidden)
        scopes = _Scopes(tokens, layout, merge(sentences, _clause_starts(tokens, mentions)))

        flags = {flag: np.zeros(len(mentions), bool) for flag in rules.FLAGS}
        for rule in self._rules:
            stops = [phrases[name] for name in rule.stops]
            if rule.looks is None or not len(cues[rule.name]):
                continue
            if rule.looks == "ahead":
                reached = inside(mentions.start, *scopes.ahead(rule, cues[rule.name], stops))
            else:
                reached = inside(mentions.end - 1, *scopes.back(rule, cues[rule.name], stops))
            if rule.drugs_only:
                reached &= is_drug
            for flag in rule.sets:
                flags[flag] |= reached
            for flag in rule.clears:
                flags[flag] &= ~reached
        return flags


class _Scopes:
    """The range of positions that each cue governs."""

    def __init__(self, tokens: Tokens, layout: Layout, clauses: Positions) -> None:
        self._tokens = tokens
        self._clauses = clauses
        self._sentences = clauses[~tokens.among(";", clauses - 1) | is_marked(clauses, layout.paragraphs)]
        self._brackets = np.append(np.flatnonzero(tokens.among("()")), len(tokens))
        self._separators = np.append(np.flatnonzero(tokens.among(_LIST_SEPARATORS)), len(tokens))
        self._list_starts, self._list_ends = layout.lists_after_colons()

    def ahead(self, rule: Rule, cues: Spans, stops: list[Spans]) -> tuple[Positions, Positions]:
        # A cue before a comma is an answer, as in "nausea: no, vomiting: yes".
        if "negated" in rule.sets:
            cues = cues[~self._tokens.among(",", cues.end)]
        if rule.touching:
            cues = cues[self._tokens.is_prefix(cues.end - 1)]
        ends = next_at_or_after(self._sentences if rule.over_semicolons else self._clauses, cues.end)
        reach_from = cues.end
        if rule.over_lists:
            reach_from = self._last_item(cues.end, rule.reach)
        introduces_list = is_marked(ends, self._list_starts) & rule.over_lists
        list_ends = self._list_ends[np.searchsorted(self._list_starts, ends[introduces_list])]
        ends = np.minimum(ends, reach_from + rule.reach + 1)
        ends[introduces_list] = list_ends
        # A cue in brackets says nothing about what follows them: "nausea (no vomiting) and diarrhea".
        bracket = next_at_or_after(self._brackets, cues.end)
        is_closed = self._tokens.among(")", bracket) & ~introduces_list
        ends = np.where(is_closed, np.minimum(ends, bracket), ends)
        stop_starts = merge(*(spans.start for spans in stops), self._clauses[-1:])
        return cues.end, np.minimum(ends, next_at_or_after(stop_starts, cues.end))

    def back(self, rule: Rule, cues: Spans, stops: list[Spans]) -> tuple[Positions, Positions]:
        if rule.closing:
            ends_clause = next_at_or_after(self._clauses, cues.end) == cues.end
            cues = cues[ends_clause | self._tokens.among(".,;)|", cues.end)]
        stop_ends = merge(*(spans.end for spans in stops), self._clauses[:1])
        starts = np.maximum(
            last_at_or_before(self._clauses, cues.start), last_at_or_before(stop_ends, cues.start)
        )
        reach = rule.reach + (rule.closing & self._tokens.among(":-=", cues.start - 1))
        return np.maximum(starts, cues.start - reach - 1), cues.start

    def _last_item(self, positions: Positions, reach: int) -> Positions:
        """Where the last item starts of the list that begins at each position."""
        separators = self._separators
        closes_list = np.append(np.diff(separators) > reach + 2, True)
        first = next_at_or_after(separators, positions)
        last = next_at_or_after(separators[closes_list], first)
        return np.where(first - positions <= reach + 1, last + 1, positions)


def _clause_starts(tokens: Tokens, mentions: Spans) -> Positions:
    """Where a clause opens in mid-sentence: at a label ("Vomiting: yes"), or a mention that is a subject."""
    labels = np.flatnonzero(tokens.among(":")[1:] & (tokens.shape[:-1] >= Shape.TITLE))
    is_label = tokens.among(":", mentions.end) & (tokens.shape[mentions.start] == Shape.TITLE)
    has_predicate = tokens.among(_PREDICATES, mentions.end) | (
        tokens.among(("is", "has"), mentions.end) & tokens.among(_PREDICATES, mentions.end + 1)
    )
    is_subject = has_predicate & tokens.among((",", "and"), mentions.start - 1)
    return merge(labels[~tokens.among(_LEAD_INS, labels)], mentions.start[is_label | is_subject])
