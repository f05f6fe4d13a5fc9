"""Small vectorised helpers. Throughout the simulator a day is a count of days since 1970-01-01."""

import numpy as np
import pandas as pd

_DAYS_PER_PERSON = 100_000


def positions_within(counts: np.ndarray) -> np.ndarray:
    """0, 1, ... count - 1 for each count, end to end."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def repeat_rows(frame: pd.DataFrame, counts: np.ndarray | pd.Series) -> pd.DataFrame:
    """Each row `count` times, with its copies numbered from 0 in the column `copy`."""
    counts = np.asarray(counts, dtype=np.int64)
    repeated = frame.take(np.repeat(np.arange(len(frame)), counts)).reset_index(drop=True)
    return repeated.assign(copy=positions_within(counts))


def each_day(spans: pd.DataFrame) -> pd.DataFrame:
    """One row per `day` from each span's `start` to its `end`."""
    days = repeat_rows(spans, spans["end"] - spans["start"] + 1)
    return days.assign(day=days["start"] + days["copy"])


def by_chance(
    frame: pd.DataFrame, chance: float | np.ndarray | pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    return frame[rng.random(len(frame)) < np.asarray(chance)].reset_index(drop=True)


def stack(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([np.asarray(f[name]) for f in frames]) for name in columns})


def look_up(column: pd.Series, rows: pd.Series | np.ndarray) -> np.ndarray:
    return column.to_numpy()[np.asarray(rows)]


def covering_span(spans: pd.DataFrame, person: pd.Series, day: pd.Series) -> np.ndarray:
    """The row of `spans` that holds each person's day, or -1. Spans are in order and do not overlap."""
    offset = spans["person"].to_numpy() * _DAYS_PER_PERSON
    wanted = person.to_numpy() * _DAYS_PER_PERSON + day.to_numpy()
    row = np.searchsorted(offset + spans["start"].to_numpy(), wanted, side="right") - 1
    # Row -1 reads the appended value, which holds no day.
    ends = np.append(offset + spans["end"].to_numpy(), -1)
    return np.where(wanted <= ends[row], row, -1)
