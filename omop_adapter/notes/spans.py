"""Runs of tokens, and the searches over sorted positions that the rules are built from."""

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


def next_at_or_after(marks: Positions, positions: Positions) -> Positions:
    """The first of the sorted `marks` at or after each position; there must be one."""
    return marks[np.searchsorted(marks, positions)]


def last_at_or_before(marks: Positions, positions: Positions) -> Positions:
    """The last of the sorted `marks` at or before each position; there must be one."""
    return marks[np.searchsorted(marks, positions, side="right") - 1]


def merge(*marks: Positions) -> Positions:
    """Sort several arrays of positions into one."""
    return np.sort(np.concatenate(marks), kind="stable")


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
