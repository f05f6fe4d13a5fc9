"""Marks a run's results against a simulated hospital's truth.

Negative controls were given away, and a drug that harms only with another is neither a true nor a false
signal by itself, so both kinds of pair are left out.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from sequela.simulator.hospital import Hospital
from sequela.simulator.truth import PAIR

Table: TypeAlias = pd.DataFrame | pa.Table

_CALIBRATION_BINS = 10
_NOTABLE_PROBABILITY = 0.1


@dataclass(frozen=True)
class SignalMarks:
    planted: int
    found: int
    false: int
    harmless: int
    """Pairs of a simulated drug and symptom with no effect, whether or not the run considered them."""

    @property
    def recall(self) -> float:
        return self.found / self.planted if self.planted else np.nan

    @property
    def false_discovery_rate(self) -> float:
        return self.false / max(self.found + self.false, 1)

    @property
    def false_flag_rate(self) -> float:
        return self.false / self.harmless


@dataclass(frozen=True)
class CaseMarks:
    cases: int
    brier: float
    ideal_brier: float
    floor_brier: float
    """Of the true laws confined to recorded facts; NaN if the truth does not give those shares."""
    calibration_error: float
    notable_calibration_error: float
    """The same over cases given at least 0.1, which the many near-zero cases cannot dilute."""
    episodes_missed: float
    """The share of recorded symptoms that begin no episode. Repeats merged into an earlier one count."""
    episodes_spurious: float
    """The share of episodes that begin on no recorded symptom."""


def label_pairs(hospital: Hospital, results: Table) -> pd.DataFrame:
    """The results' rows and any planted pair that they lack, with the truth's columns and `causal`."""
    planted = hospital.read_truth("pairs").drop(columns=["drug_name", "reaction_name"])
    labelled = _frame(results).merge(planted.astype(dict.fromkeys(PAIR, "int64")), on=PAIR, how="outer")
    labelled["causal"] = labelled["form"].notna()
    left_out = pd.MultiIndex.from_frame(labelled[PAIR]).isin(_left_out(hospital))
    return labelled[~left_out].reset_index(drop=True)


def average_precision(hospital: Hospital, results: Table, rank_by: str = "probability") -> float:
    """How well a column ranks the planted pairs first. Pairs that it lacks, or leaves null, come last."""
    from sklearn.metrics import average_precision_score

    labelled = label_pairs(hospital, _frame(results)[[*PAIR, rank_by]])
    if not labelled["causal"].any():
        return np.nan
    # Harmless pairs that were never considered come last too, or silence would count as precision.
    unlisted = max(_harmless_pairs(hospital) - int((~labelled["causal"]).sum()), 0)
    ranks = labelled[rank_by].astype(float).rank().fillna(0)
    return float(
        average_precision_score(np.pad(labelled["causal"], (0, unlisted)), np.pad(ranks, (0, unlisted)))
    )


def mark_signals(hospital: Hospital, signals: Table) -> SignalMarks:
    """Counts the true and false pairs among those with `is_signal` in `adr_signal`."""
    labelled = label_pairs(hospital, _frame(signals)[[*PAIR, "is_signal"]])
    flagged = labelled["causal"][labelled["is_signal"].eq(True)]
    return SignalMarks(
        planted=int(labelled["causal"].sum()),
        found=int(flagged.sum()),
        false=int((~flagged).sum()),
        harmless=_harmless_pairs(hospital),
    )


def mark_interactions(hospital: Hospital, flagged: Table) -> tuple[int, int, int]:
    """(planted, found, false) among rows of drug_concept_id, other_drug_concept_id, reaction_concept_id."""

    def triples(frame: pd.DataFrame) -> set[tuple[frozenset[int], int]]:
        columns = frame[["other_drug_concept_id", *PAIR]].itertuples(index=False)
        return {(frozenset((other, drug)), reaction) for other, drug, reaction in columns}

    planted, claimed = triples(hospital.read_truth("interactions")), triples(_frame(flagged))
    return len(planted), len(planted & claimed), len(claimed - planted)


def label_cases(hospital: Hospital, episodes: Table, cases: Table) -> pd.DataFrame:
    """Each case of `adr_case` whose episode is a true symptom, with `ideal`, `floor` and `caused`.

    Where an episode lacks a drug that had a share of its hazard, that drug was given 0.
    """
    return _label_cases(hospital, _match_episodes(_recorded_symptoms(hospital), _frame(episodes)), cases)


def mark_cases(hospital: Hospital, episodes: Table, cases: Table) -> CaseMarks:
    symptoms, episodes = _recorded_symptoms(hospital), _frame(episodes)
    episodes = episodes[episodes["reaction_concept_id"].isin(symptoms["reaction_concept_id"])]
    matched = _match_episodes(symptoms, episodes)
    labelled = _label_cases(hospital, matched, cases)
    caused = labelled["caused"].astype(float)
    return CaseMarks(
        cases=len(labelled),
        brier=float(((labelled["probability"] - caused) ** 2).mean()),
        ideal_brier=float(((labelled["ideal"] - caused) ** 2).mean()),
        floor_brier=float(((labelled.get("floor", np.nan) - caused) ** 2).mean()),
        calibration_error=_calibration_error(labelled),
        notable_calibration_error=_calibration_error(
            labelled[labelled["probability"] >= _NOTABLE_PROBABILITY]
        ),
        episodes_missed=1 - len(matched) / max(len(symptoms), 1),
        episodes_spurious=(len(episodes) - len(matched)) / max(len(episodes), 1),
    )


def _frame(table: Table) -> pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else table.to_pandas(date_as_object=False)


def _left_out(hospital: Hospital) -> set[tuple[int, int]]:
    together = hospital.read_truth("interactions")
    frames = [pd.read_csv(hospital.controls), together[PAIR], together[["other_drug_concept_id", PAIR[1]]]]
    return {(drug, reaction) for frame in frames for drug, reaction in frame.itertuples(index=False)}


def _harmless_pairs(hospital: Hospital) -> int:
    settings = hospital.settings
    return settings.drugs * settings.symptoms - len(hospital.read_truth("pairs")) - len(_left_out(hospital))


def _recorded_symptoms(hospital: Hospital) -> pd.DataFrame:
    symptoms = hospital.read_truth("symptoms")
    return symptoms[symptoms["recorded_as"] != "nothing"]


def _match_episodes(symptoms: pd.DataFrame, episodes: pd.DataFrame) -> pd.DataFrame:
    """Pairs each episode with the most exactly dated symptom that its first day can stand for."""
    keys = ["person_id", "reaction_concept_id"]
    pairs = episodes[["episode_id", *keys]].assign(event_date=pd.to_datetime(episodes["event_date"]))
    pairs = pairs.merge(symptoms, on=keys)
    pairs = pairs[pairs["event_date"].between(pairs["earliest_date"], pairs["latest_date"])]
    pairs = pairs.assign(doubt=pairs["latest_date"] - pairs["earliest_date"])
    best = pairs.sort_values(["doubt", "symptom_id", "event_date"]).drop_duplicates("episode_id")
    return best.drop_duplicates("symptom_id")


def _label_cases(hospital: Hospital, matched: pd.DataFrame, cases: Table) -> pd.DataFrame:
    key = ["symptom_id", "drug_concept_id"]
    given = _frame(cases)[["episode_id", "drug_concept_id", "probability"]].merge(matched, on="episode_id")
    ideal = hospital.read_truth("ideal").rename(columns={"probability": "ideal"})
    both = given[[*key, "probability"]].merge(ideal, on=key, how="outer").fillna(0)
    both = both.merge(matched[["symptom_id", "reaction_concept_id", "cause_concept_id"]], on="symptom_id")
    return both.assign(caused=both["drug_concept_id"] == both["cause_concept_id"]).drop(
        columns="cause_concept_id"
    )


def _calibration_error(labelled: pd.DataFrame) -> float:
    """The gap between mean probability and share caused, over bins of equal width weighted by their cases."""
    if labelled.empty:
        return np.nan
    bins = np.minimum((labelled["probability"] * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    gaps = (labelled["probability"] - labelled["caused"]).groupby(bins).sum()
    return float(gaps.abs().sum() / len(labelled))
