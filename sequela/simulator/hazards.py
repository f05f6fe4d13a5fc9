"""The true hazard of each symptom: drawing events from it, and splitting it among its causes.

On a day, hazard = frailty x (background x each scaling drug's ratio + each adding drug's term), where the
background sums the seasonal baseline, a hospital stay, lasting illnesses and recent flares. Where several
courses or flares of one cause overlap, the strongest counts.
"""

import numpy as np
import pandas as pd

from sequela.simulator.blueprint import YEAR, Blueprint
from sequela.simulator.curves import HORIZON
from sequela.simulator.frames import look_up, positions_within, stack
from sequela.simulator.histories import Histories

_FOREVER = 10**6
_PROPOSALS_AT_ONCE = 250_000
# Ratios multiply without bound in a patient on many drugs, but a day holds at most one event.
_MOST_DAILY_HAZARD = 1.0


class Hazards:
    """The hazards of some symptoms, as one term per effect and span of time that sets it off."""

    def __init__(self, blueprint: Blueprint, histories: Histories, symptoms: range) -> None:
        self._blueprint = blueprint
        self._people = histories.people
        effects = blueprint.effects
        self._onset = np.stack([curve.onset for curve in effects["curve"]])
        self._fade = np.stack([curve.fade for curve in effects["curve"]])
        self._scales = (effects["form"] == "scales").to_numpy()
        self._adds = (effects["form"] == "adds").to_numpy()
        self._seasonal = (effects["trigger"] == "life").to_numpy()
        self._terms = self._build_terms(histories, effects[effects["symptom"].isin(symptoms)])

    def draw(self, susceptibility: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """Events (person, symptom, day), by thinning a process that runs at each term's highest rate.

        `susceptibility[person, symptom]` multiplies the whole hazard.
        """
        terms = self._terms
        first, last, ceiling = (terms[name].to_numpy() for name in ("first", "last", "ceiling"))
        expected = ceiling * (last - first + 1) * susceptibility[terms["person"], terms["symptom"]]
        proposer = np.repeat(np.arange(len(terms)), rng.poisson(expected))
        proposals = terms[["person", "symptom"]].take(proposer)
        proposals = proposals.assign(day=rng.integers(first[proposer], last[proposer], endpoint=True))
        pieces = range(0, len(proposals), _PROPOSALS_AT_ONCE)
        chance = [self._acceptance(proposals.iloc[at : at + _PROPOSALS_AT_ONCE]) for at in pieces]
        accepted = proposals[rng.random(len(proposals)) < np.concatenate([np.empty(0), *chance])]
        return accepted.drop_duplicates().reset_index(drop=True)

    def split(self, days: pd.DataFrame) -> pd.DataFrame:
        """The hazard that each effect contributes on each row of `days`, as (row, effect, hazard).

        What scaling drugs bring beyond the background is shared in proportion to their log ratios.
        """
        return self._split(days, *self._active_terms(days))

    def _acceptance(self, proposals: pd.DataFrame) -> np.ndarray:
        row, term = self._active_terms(proposals)
        parts = self._split(proposals, row, term)
        hazard = np.bincount(parts["row"], parts["hazard"], len(proposals))
        return hazard / np.bincount(row, look_up(self._terms["ceiling"], term), len(proposals))

    def _key(self, frame: pd.DataFrame) -> np.ndarray:
        return (frame["person"] * len(self._blueprint.symptoms) + frame["symptom"]).to_numpy()

    def _active_terms(self, days: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a row of `days` and a term in force on it, ordered by row and effect."""
        terms = self._terms
        per_key = np.bincount(terms["key"], minlength=len(self._people) * len(self._blueprint.symptoms))
        key = self._key(days)
        counts = per_key[key]
        row = np.repeat(np.arange(len(days)), counts)
        term = (np.cumsum(per_key) - per_key)[key][row] + positions_within(counts)
        day = look_up(days["day"], row)
        active = (look_up(terms["first"], term) <= day) & (day <= look_up(terms["last"], term))
        return row[active], term[active]

    def _split(self, days: pd.DataFrame, row: np.ndarray, term: np.ndarray) -> pd.DataFrame:
        effect = look_up(self._terms["effect"], term)
        value = self._term_values(term, effect, look_up(days["day"], row))
        group_starts = np.flatnonzero(np.diff(row * len(self._scales) + effect, prepend=-1))
        row, effect = row[group_starts], effect[group_starts]
        value = np.maximum.reduceat(value, group_starts)

        scales, adds = self._scales[effect], self._adds[effect]
        log_ratio = np.where(scales, np.log1p(value), 0)
        total_log_ratio = np.bincount(row, log_ratio, len(days))[row]
        background = np.bincount(row, np.where(scales | adds, 0, value), len(days))[row]
        excess = background * np.expm1(total_log_ratio) * log_ratio / np.maximum(total_log_ratio, 1e-300)
        return pd.DataFrame({"row": row, "effect": effect, "hazard": np.where(scales, excess, value)})

    def _term_values(self, term: np.ndarray, effect: np.ndarray, day: np.ndarray) -> np.ndarray:
        terms, symptoms = self._terms, self._blueprint.symptoms
        since_start = np.minimum(day - look_up(terms["start"], term), HORIZON)
        since_end = np.clip(day - look_up(terms["end"], term), 0, HORIZON)
        value = (
            look_up(terms["size"], term) * self._onset[effect, since_start] * self._fade[effect, since_end]
        )
        seasonal = self._seasonal[effect]
        symptom = look_up(terms["symptom"], term[seasonal])
        angle = 2 * np.pi * (day[seasonal] - look_up(symptoms["peak_day"], symptom)) / YEAR
        value[seasonal] *= 1 - look_up(symptoms["season"], symptom) * (1 - np.cos(angle))
        return value

    def _build_terms(self, histories: Histories, effects: pd.DataFrame) -> pd.DataFrame:
        laws = effects[["trigger", "cause", "symptom", "size"]].reset_index(names="effect")
        pairs = effects[effects["trigger"] == "overlap"]
        parts = []
        for trigger, spans in _triggers(histories, pairs).items():
            spans = spans[["person", "cause", "start", "end", "severity"]]
            parts.append(spans.merge(laws[laws["trigger"] == trigger].drop(columns="trigger"), on="cause"))
        terms = stack(parts, ["person", "symptom", "effect", "start", "end", "size", "severity"])
        effect, person = terms["effect"].to_numpy(), terms["person"]

        # Frailty multiplies the whole hazard, but matters less to a drug's own term than to the rest.
        frailty = look_up(self._people["frailty"], person)
        terms["size"] *= terms.pop("severity") * np.select(
            [self._scales[effect], self._adds[effect]], [1, frailty**0.5], frailty
        )
        terms["first"] = np.maximum(terms["start"], look_up(self._people["start"], person))
        runs_out = np.minimum(
            terms["start"] + _reach(self._onset)[effect], terms["end"] + _reach(self._fade)[effect]
        )
        terms["last"] = np.minimum(runs_out, look_up(self._people["end"], person))
        terms["key"] = self._key(terms)
        terms = terms[terms["first"] <= terms["last"]]
        terms = terms.take(np.argsort(terms["key"] * len(self._scales) + terms["effect"], kind="stable"))
        return terms.assign(ceiling=self._ceilings(terms)).reset_index(drop=True)

    def _ceilings(self, terms: pd.DataFrame) -> np.ndarray:
        """Rates that sum, over the terms in force on a day, to that day's hazard or to its cap, at least."""
        scales, adds = self._scales[terms["effect"]], self._adds[terms["effect"]]
        scaling = terms[scales].drop_duplicates(["key", "effect"])
        keys = len(self._people) * len(self._blueprint.symptoms)
        highest_ratio = np.exp(np.bincount(scaling["key"], np.log1p(scaling["size"]), keys))[terms["key"]]
        ceilings = terms["size"].to_numpy() * np.select([scales, adds], [0, 1], highest_ratio)
        return np.minimum(ceilings, _MOST_DAILY_HAZARD)


def _reach(heights: np.ndarray) -> np.ndarray:
    """The last day on which each row is above zero."""
    return np.where(heights[:, -1] > 0, _FOREVER, HORIZON - np.argmax(heights[:, ::-1] > 0, axis=1))


def _triggers(histories: Histories, pairs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The spans of time that set effects off, by the name that the blueprint's effects use."""
    courses = histories.courses.rename(columns={"drug": "cause"})
    both = courses.merge(pairs[["cause", "partner"]], on="cause").merge(
        histories.courses,
        left_on=["person", "partner"],
        right_on=["person", "drug"],
        suffixes=("", "_partner"),
    )
    both["start"] = np.maximum(both["start"], both["start_partner"])
    both["end"] = np.minimum(both["end"], both["end_partner"])
    flares = histories.flares
    spans = {
        "life": histories.people.assign(cause=0),
        "always": histories.people.assign(cause=0),
        "stay": histories.stays.assign(cause=0),
        "illness": histories.illnesses.rename(columns={"disease": "cause"}),
        "course": courses,
        "overlap": both[both["start"] <= both["end"]],
    }
    steady = {trigger: frame.assign(severity=1.0) for trigger, frame in spans.items()}
    return steady | {"flare": flares.assign(cause=flares["disease"], end=flares["start"])}
