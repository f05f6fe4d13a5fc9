"""Runs of tokens, and the searches over sorted positions that the rules are built from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omop_adapter.notes.tokens import Mask, Positions


@dataclass(frozen=True)
class Spans:
    """Runs of tokens from `start` up to but not including `end`; `label` says what each one is."""

    start: Positions
    end: Positions
    label: Positions

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: Mask | Positions) -> "Spans":
        return Spans(self.start[which], self.end[which], self.label[which])

    @staticmethod
    def in_order(parts: Sequence["Spans"]) -> "Spans":
        """Several sets of spans as one, by start. On a tie, the earlier set's come first."""
        start, end, label = np.concatenate([(part.start, part.end, part.label) for part in parts], axis=1)
        return Spans(start, end, label)[np.argsort(start, kind="stable")]


def without_overlaps(spans: Spans) -> Spans:
    """Take spans in their order, passing over each one that overlaps the last one taken."""
    taken, reached = [], 0
    for index, (start, end) in enumerate(zip(spans.start.tolist(), spans.end.tolist(), strict=True)):
        if start >= reached:
            taken.append(index)
            reached = end
    return spans[np.array(taken, np.int64)]


def next_at_or_after(marks: Positions, positions: Positions) -> Positions:
    """The first of the sorted `marks` at or after each position; there must be one."""
    return marks[np.searchsorted(marks, positions)]


def last_at_or_before(marks: Positions, positions: Positions) -> Positions:
    """The last of the sorted `marks` at or before each position; there must be one."""
    return marks[np.searchsorted(marks, positions, side="right") - 1]


def merge(*marks: Positions) -> Positions:
    """Sort several arrays of positions into one without repeats."""
    merged = np.sort(np.concatenate(marks), kind="stable")
    return merged[np.diff(merged, prepend=-1) > 0]


def is_marked(positions: Positions, marks: Positions) -> Mask:
    """Whether each position is one of the sorted `marks`. On such arrays np.isin is many times slower."""
    return np.append(marks, -1)[np.searchsorted(marks, positions)] == positions


def inside(positions: Positions, starts: Positions, ends: Positions) -> Mask:
    """Whether each of the sorted positions lies in any of the ranges, which may overlap or be empty."""
    size = len(positions) + 1
    opened = np.bincount(np.searchsorted(positions, starts), minlength=size)
    closed = np.bincount(np.searchsorted(positions, np.maximum(starts, ends)), minlength=size)
    return np.cumsum(opened - closed)[:-1] > 0


def every_position(spans: Spans) -> Positions:
    """The position of each token of each span."""
    lengths = spans.end - spans.start
    return np.repeat(spans.end - np.cumsum(lengths), lengths) + np.arange(lengths.sum())
