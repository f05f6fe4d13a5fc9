"""Where the lines, lists and sentences of a batch of texts begin."""

import numpy as np

from omop_adapter.notes.spans import is_marked, merge, next_at_or_after
from omop_adapter.notes.tokens import Mask, Positions, Shape, Tokens

# A line at least this long that stops without punctuation was probably wrapped.
WRAPPED_LINE_BYTES = 40

BULLETS = ("-", "*", "\u2022", "\u00b7", "\u25e6", "\u25aa")
_TITLES = ("dr", "mr", "mrs", "ms", "prof", "st", "vs")
_ABBREVIATIONS = (*"abcdefghijklmnopqrstuvwxyz", "approx", "etc", "mg", "ml", "pt", "hx", "neg", "incl")
_JOINING_WORDS = (
    *(",", "and", "or", "nor", "of", "for", "to", "with", "without", "the", "an", "any", "no", "not", "if"),
    *("denies", "denied", "has", "had", "have", "is", "was", "acute", "significant", "further", "known"),
)


class Layout:
    """Sorted positions at which parts of the texts begin. Each array ends with the number of tokens."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self.lines = merge(np.flatnonzero(tokens.line_breaks_after) + 1, tokens.text_starts)
        after_blank_line = tokens.line_breaks_after.take(self.lines - 1, mode="clip") > 1
        starts_paragraph = after_blank_line | is_marked(self.lines, tokens.text_starts)
        self.paragraphs = self.lines[starts_paragraph]
        #: Whether each line opens with a bullet or an item number.
        self.is_item = self._opens_item(self.lines) & (self.lines < len(tokens))

        first_shape = tokens.shape.take(self.lines, mode="clip")
        starts_afresh = starts_paragraph | self.is_item | (first_shape == Shape.TITLE)
        #: No term or cue runs on into these positions.
        self.barriers = self.lines[starts_afresh]
        runs_on = ~starts_paragraph & ~self.is_item & self._follows_unfinished_line()
        runs_on |= ~starts_afresh & self._looks_wrapped()
        self.unwrapped_lines = self.lines[~runs_on]
        self.sentences = merge(self.unwrapped_lines, self._after_punctuation(), self._inline_items())

    def lists_after_colons(self) -> tuple[Positions, Positions]:
        """The start and end of each run of items that a colon introduces."""
        introduced = self.is_item & self._tokens.among((":",), self.lines - 1)
        starts = self.lines[introduced & ~is_marked(self.lines, self._tokens.text_starts)]
        plain_lines = self.unwrapped_lines[~is_marked(self.unwrapped_lines, self.lines[self.is_item])]
        return starts, next_at_or_after(merge(plain_lines, self.paragraphs), starts + 1)

    def in_bare_item(self, positions: Positions) -> Mask:
        """Whether each position is in a list item that is no sentence, such as "- Thirst"."""
        line = np.searchsorted(self.lines, positions, side="right") - 1
        return self.is_item[line] & ~self._tokens.among((".",), self.lines[line + 1] - 1)

    def _opens_item(self, lines: Positions) -> Mask:
        tokens = self._tokens
        numbered = (tokens.shape.take(lines, mode="clip") == Shape.NUMBER) & tokens.among(".)", lines + 1)
        is_decimal = tokens.shape.take(lines + 2, mode="clip") == Shape.NUMBER
        return tokens.among(BULLETS, lines) | (numbered & ~is_decimal)

    def _follows_unfinished_line(self) -> Mask:
        is_answer = self._tokens.among(":-=?", self.lines - 2)
        return self._tokens.among(_JOINING_WORDS, self.lines - 1) & ~is_answer

    def _looks_wrapped(self) -> Mask:
        tokens, lines = self._tokens, self.lines
        after_long_line = tokens.bytes_between(np.append(0, lines[:-1]), lines) >= WRAPPED_LINE_BYTES
        return after_long_line | tokens.among(("or", "nor"), lines)

    def _inline_items(self) -> Positions:
        """The numbers in "1) gastritis 2) no ulcer 3) hernia"."""
        tokens = self._tokens
        brackets = np.flatnonzero(tokens.among("()"))
        previous = np.append(0, brackets)[:-1]
        is_opened = tokens.among("(", previous) & (tokens.text_of(previous) == tokens.text_of(brackets))
        numbers = np.maximum(brackets[tokens.among(")", brackets) & ~is_opened] - 1, 0)
        return numbers[tokens.shape[numbers] == Shape.NUMBER]

    def _after_punctuation(self) -> Positions:
        tokens = self._tokens
        marks = np.flatnonzero(tokens.among(".;!?|"))
        # "?pneumonia" opens a query.
        marks = marks[~(tokens.among("?", marks) & tokens.is_prefix(marks))]
        before, after = (tokens.shape.take(marks + step, mode="clip") for step in (-1, 1))
        is_decimal = (
            (before == Shape.NUMBER) & (after == Shape.NUMBER) & (tokens.bytes_between(marks, marks + 1) == 1)
        )
        abbreviates = tokens.among(_ABBREVIATIONS, marks - 1) & (after < Shape.TITLE)
        is_full_stop = ~(is_decimal | abbreviates | tokens.among(_TITLES, marks - 1))
        return marks[is_full_stop | ~tokens.among(".", marks)] + 1
