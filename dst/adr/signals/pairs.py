"""Every reaction's findings as one table of drug-reaction pairs, and estimates within a window of each."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.findings import DrugFindings, Findings
from dst.adr.causes.records import Records
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.tallies import TINY, Tallies
from dst.adr.causes.timeline import Kind
from dst.adr.causes.windows import NEVER, Grid, Shapes

USUAL_DAYS_AFTER_STOP = 30
# The onset window holds the cells where the effect is at least this share of its peak.
WINDOW_LEVEL = 0.3


@dataclass
class Pairs(DrugFindings):
    """Rows are in order of reaction and drug."""

    shapes: Shapes
    drug_id: Ints
    reaction_id: Ints
    share_of_stays: Floats
    indication_variance: Floats

    @classmethod
    def gather(cls, records: Records, findings: list[Findings]) -> Self:
        arrays = [field.name for field in fields(DrugFindings) if field.name != "tallies"]
        drugs = np.concatenate([each.drugs for each in findings])
        return cls(
            shapes=records.windows[Kind.DRUG].shapes,
            drug_id=records.drug_ids[drugs],
            share_of_stays=records.share_of_stays()[drugs],
            indication_variance=records.indication_variance()[drugs],
            reaction_id=np.concatenate([np.full(len(each.drugs), each.reaction_id) for each in findings]),
            tallies=Tallies.joined([each.tallies for each in findings]),
            **{name: np.concatenate([getattr(each, name) for each in findings]) for name in arrays},
        )

    def __len__(self) -> int:
        return len(self.drug_id)

    @property
    def may_use_first_day(self) -> Flags:
        return self.first_day_log_odds >= LEAST_REACTION_LOG_ODDS

    @property
    def own_share(self) -> Floats:
        """`share`, and 1 for a drug that is in no fit and so has no rivals."""
        return np.where(self.share > 0, self.share, 1.0)

    def keys(self) -> dict[str, Ints]:
        return {"drug_concept_id": self.drug_id, "reaction_concept_id": self.reaction_id}

    def rows_of(self, table: pa.Table) -> Ints:
        """For each row of a table of pairs, its row here, or -1."""
        rows = {
            key: row
            for row, key in enumerate(zip(*(each.tolist() for each in self.keys().values()), strict=True))
        }
        keys = zip(*(table[name].to_pylist() for name in self.keys()), strict=True)
        return np.array([rows.get(key, -1) for key in keys], int)

    def values_in(self, table: pa.Table, column: str) -> Floats:
        """By pair, its value in a table of pairs, or 0."""
        # The spare last place takes the rows that are no pair here.
        values = np.zeros(len(self) + 1)
        values[self.rows_of(table)] = table[column].to_numpy()
        return values[:-1]

    def among(self, table: pa.Table) -> Flags:
        return np.isin(np.arange(len(self)), self.rows_of(table))


class Window(NamedTuple):
    """By pair: days from the first dose, and days after the last."""

    first_day: Ints
    last_day: Ints
    days_after_stop: Ints
    first_day_off: Ints
    """0 unless the effect comes only after the last dose."""

    @classmethod
    def usual(cls, grid: Grid, pairs: int) -> Self:
        after = min(USUAL_DAYS_AFTER_STOP, grid.stop_edges[-1])
        return cls(*(np.full(pairs, value) for value in (1, NEVER, after, 0)))

    @classmethod
    def around(cls, grid: Grid, effect: Floats, seen: Flags, level: float = WINDOW_LEVEL) -> Self:
        """The window in which effects by cell are substantial, among the cells that patients reached."""
        after_stop = effect[:, grid.first_day_off == 0].max(axis=1) < WINDOW_LEVEL * effect.max(axis=1)
        effect = effect * seen
        inside = effect >= level * effect.max(axis=1, keepdims=True)
        return cls(
            np.where(inside, grid.first_day, NEVER).min(axis=1),
            np.where(inside, grid.last_day, 0).max(axis=1),
            np.where(inside, grid.last_day_off, 0).max(axis=1),
            after_stop.astype(int),
        )

    def cells(self, grid: Grid) -> Flags:
        first, last, after, first_off = (each[:, None] for each in self)
        by_lag = (grid.first_day >= first) & (grid.last_day <= last)
        return by_lag & (grid.first_day_off >= first_off) & (grid.last_day_off <= after)


class Estimate(NamedTuple):
    """By pair: episodes inside a window against those outside it, in the same patients."""

    observed: Floats
    expected: Floats
    log_ratio: Floats
    standard_error: Floats

    @classmethod
    def within(
        cls,
        tallies: Tallies,
        cells: Flags,
        weight: Floats,
        adding: Flags | bool = False,
        frailty_ratio: Floats | float = 1.0,
    ) -> Self:
        """For a drug that adds a hazard, the ratio is averaged over days, so that a flare cannot swamp it.

        Pooling patients understates a long effect. `frailty_ratio` gives each the frailty of the fit.
        """
        by_cell = (
            tallies.observed,
            tallies.expected,
            tallies.weighted(1),
            tallies.weighted(2),
            tallies.expected_at_baseline,
        )
        observed, expected, weighted, squares, time = (
            (each * cells).sum(axis=1, dtype=float) for each in by_cell
        )
        to_poisson = (weighted + TINY) / (squares + TINY)
        count, mean = np.where(adding, [weighted * to_poisson, time * to_poisson], [observed, expected])
        trials = np.maximum(tallies.episodes_of_patients, np.maximum(count, mean))
        inside, outside = count + 0.5, trials - count + 0.5
        odds = np.maximum(mean, 1e-6) / np.maximum(trials - mean, 1e-6)
        error = np.sqrt((1 / inside + 1 / outside) / np.clip(weight, 0.01, 1))
        ratio = np.where(
            frailty_ratio > 1, inside * frailty_ratio / np.maximum(mean, 1e-6), inside / outside / odds
        )
        return cls(observed, expected, np.log(ratio), error)
