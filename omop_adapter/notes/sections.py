"""Finds the headed sections of notes."""

from dataclasses import dataclass

import numpy as np

from omop_adapter.notes import rules
from omop_adapter.notes.layout import Layout
from omop_adapter.notes.spans import (
    Spans,
    every_position,
    is_marked,
    last_at_or_before,
    merge,
    next_at_or_after,
)
from omop_adapter.notes.tokens import Mask, Positions, Shape, Tokens

_HEADING_MARKS = ("#", "*", "=", "_", "[", "]")


@dataclass(frozen=True)
class SectionKind:
    name: str
    headings: str
    sets: tuple[str, ...] = ()


class SectionFinder:
    """Sections are labelled with their index in `kinds`."""

    def __init__(self) -> None:
        settings = rules.load("sections")
        self.kinds = [SectionKind(**kind) for kind in settings["section"]]
        self._sets_flags = np.array([bool(kind.sets) for kind in self.kinds])
        listings = {kind.name: kind.headings for kind in self.kinds}
        self._phrases = rules.PhraseLists(listings | {"resumes": settings["resumes"]})

    def find(self, tokens: Tokens, layout: Layout, mentions: Spans) -> Spans:
        """The sections in order, each from the start of its heading."""
        found = self._phrases.find(tokens, layout.lines)
        resumptions = last_at_or_before(layout.sentences, found.pop("resumes").start)
        headings = Spans.in_order(
            [
                Spans(each.start, each.end, np.full(len(each), kind))
                for kind, each in enumerate(found.values())
            ]
        )
        headings = headings[_is_heading(tokens, layout, headings)]

        body = headings.end + tokens.among(":", headings.end)
        other_headings = _other_headings(tokens, layout, mentions)
        ends = next_at_or_after(merge(headings.start, other_headings, tokens.text_starts), headings.end)
        early_ends = _early_ends(tokens, layout, mentions, body, resumptions)
        ends = np.where(self._sets_flags[headings.label], np.minimum(ends, early_ends), ends)
        return Spans(headings.start, ends, headings.label)


def _is_heading(tokens: Tokens, layout: Layout, phrases: Spans) -> Mask:
    starts_line = is_marked(phrases.start, layout.lines) | tokens.among(_HEADING_MARKS, phrases.start - 1)
    ends_line = is_marked(phrases.end, layout.lines) | tokens.among(_HEADING_MARKS, phrases.end)
    # One letter heads the parts of a SOAP note, but also ends "vitamin A:".
    is_capitalised = (tokens.shape[phrases.start] >= Shape.TITLE) & (
        tokens.bytes_between(phrases.start, phrases.end) > 2
    )
    stands_out = is_capitalised | is_marked(phrases.start, layout.sentences)
    has_dash = tokens.among("-", phrases.end) & is_capitalised & is_marked(phrases.start, layout.sentences)
    return (tokens.among(":", phrases.end) & stands_out) | has_dash | (starts_line & ends_line)


def _other_headings(tokens: Tokens, layout: Layout, mentions: Spans) -> Positions:
    """The starts of headings that are in no list: Markdown's, and capitals before a colon."""
    last_words = np.flatnonzero(tokens.among(":")[1:] & (tokens.shape[:-1] == Shape.UPPER))
    # "PENICILLIN: rash" and "MOTHER: asthma" are entries of a section.
    is_entry = is_marked(last_words, every_position(mentions))
    is_entry |= tokens.among(("mother", "father", "sister", "brother", "siblings", "reaction"), last_words)
    markdown = layout.lines[tokens.among("#", layout.lines)]
    return merge(last_at_or_before(layout.sentences, last_words[~is_entry]), markdown)


def _early_ends(
    tokens: Tokens, layout: Layout, mentions: Spans, body: Positions, resumptions: Positions
) -> Positions:
    """Where each section has plainly stopped, although no other heading has come.

    Without this, all that follows "Allergies: none" in a loosely written note would be an allergy.
    """
    past_first_token = np.minimum(body + 1, len(tokens))
    items = layout.lines[layout.is_item]
    paragraphs = layout.paragraphs[~is_marked(layout.paragraphs, items)]
    ends = next_at_or_after(merge(paragraphs, resumptions), past_first_token)
    # Where a section starts on its heading's line, only list entries continue it on later lines.
    prose_lines = layout.unwrapped_lines[~is_marked(layout.unwrapped_lines, merge(items, mentions.start))]
    is_inline = ~is_marked(body, layout.lines)
    return np.where(is_inline, np.minimum(ends, next_at_or_after(prose_lines, past_first_token)), ends)
