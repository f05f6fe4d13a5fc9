"""Reads what the fit needs from the work tables."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dst.adr.arrays import Flags, Floats, Ints, columns_of
from dst.adr.causes import windows
from dst.adr.causes.onsets import EPOCH, USUAL_INDICATION_SHARE
from dst.adr.causes.same_day import (
    CODING_DELAY_DAYS,
    NEIGHBOURING_DAYS,
    TREATMENT,
    is_coded_late,
    is_remedy,
    reaction_log_odds,
)
from dst.adr.causes.series import CaseSeries
from dst.adr.causes.timeline import Axis, Cause, Kind, Windows
from dst.adr.causes.windows import NEVER
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData

CALENDAR_BANDS = 8
LEAST_REASON_SHARE = 0.1
LEAST_COMPANION_SHARE = 0.2
INSEPARABLE_OVERLAP = 0.8


class Company(NamedTuple):
    """The share of a cause's onsets that come with a companion, and how nearly the two are one (0 to 1)."""

    share: float
    overlap: float


@dataclass(frozen=True)
class Reaction:
    """A case series, with what is known beforehand of each drug and disease."""

    concept_id: int
    series: CaseSeries
    recorded_days: Ints
    """By episode: the days with a record that were merged into it."""
    first_day_log_odds: Floats
    """By drug: the log odds that an excess on its first day is a reaction, not the reason for it."""
    is_remedy: Flags
    """By drug: whether it is given for this reaction."""
    is_itself: Flags
    """By disease: whether it is this reaction."""


class Records:
    """Everyone's windows, and which causes keep company."""

    def __init__(self, db: Database, risk_days: int) -> None:
        self._episodes = columns_of(db.fetch("adr/causes/episode_days", epoch=EPOCH))
        self.episodes = len(self._episodes["day"])
        if not self.episodes:
            raise TooLittleData(
                "No reaction episode is dated to a day or a stay within an observation period."
            )
        self.reaction_ids = np.unique(self._episodes["reaction_concept_id"])
        self._axis = Axis(db.fetch("adr/causes/period_days", epoch=EPOCH))
        self.windows = {
            kind: Windows.cut(
                db.fetch("adr/causes/onset_days", kind=kind.value, epoch=EPOCH, never=NEVER),
                self._axis,
                shapes,
            )
            for kind, shapes in self._shapes(risk_days).items()
        }
        if not len(self.windows[Kind.DRUG].keys):
            raise TooLittleData("No patient has both a reaction episode and a dated drug exposure.")
        self.drug_ids, self.disease_ids = (
            self.windows[kind].keys[:, 0] for kind in (Kind.DRUG, Kind.DISEASE)
        )
        self._causes = {
            (kind.value, *key): Cause(kind, number)
            for kind in (Kind.DRUG, Kind.DISEASE, Kind.SURGERY, Kind.PROCEDURE, Kind.STAY)
            for number, key in enumerate(self.windows[kind].keys.tolist())
        }
        self.companions = self._companions(db)
        self._reactions = columns_of(db.read("work.reaction"))
        self.follows_episodes = self._following_episodes(db)
        self.indications: dict[int, set[int]] = defaultdict(set)
        for row in db.read("work.indication").to_pylist():
            if row["share"] >= USUAL_INDICATION_SHARE:
                self.indications[row["drug_concept_id"]].add(row["disease_concept_id"])
        self._around = columns_of(
            db.fetch("adr/causes/around_starts", days=NEIGHBOURING_DAYS, soon=CODING_DELAY_DAYS)
        )
        self._first_day_log_odds = reaction_log_odds(self._around)
        self._is_remedy = is_remedy(self._around, self._first_day_log_odds) | is_coded_late(self._around)
        self._prescribed_for = columns_of(db.fetch("adr/causes/prescribed_for", share=LEAST_REASON_SHARE))

    def reaction(self, concept_id: int) -> Reaction:
        rows = self._episodes["reaction_concept_id"] == concept_id
        episodes = {name: column[rows] for name, column in self._episodes.items()}
        concepts = self._reactions["concept_id"][self._reactions["reaction_concept_id"] == concept_id]
        return Reaction(
            concept_id,
            CaseSeries(self._axis, self.windows, episodes),
            episodes["recorded_days"],
            *self._first_days(concept_id),
            np.isin(self.disease_ids, [concept_id, *concepts]),
        )

    def key(self, cause: Cause) -> tuple[int, int]:
        cause_id, partner_id = self.windows[cause.kind].keys[cause.number].tolist()
        return cause_id, partner_id

    def tied_to(self, cause: Cause) -> set[Cause]:
        """For a drug, the background causes whose records are nearly its own; for one of those, the drugs."""
        return {
            other
            for other, company in self.companions.get(cause, {}).items()
            if other.kind.is_drug != cause.kind.is_drug and company.overlap >= INSEPARABLE_OVERLAP
        }

    def share_of_stays(self) -> Floats:
        """By drug, the share of hospital stays in which it is started, if that is notable."""
        shares = np.zeros(len(self.drug_ids))
        for drug, company in self.companions[Cause(Kind.STAY, 0)].items():
            shares[drug.number] = company.share
        return shares

    def indication_variance(self) -> Floats:
        """By drug, what adjusting for its indications adds to a log ratio's variance, per 1 / expected.

        It grows with the share of its starts that an indication explains, and the odds that this is treated.
        """
        variances = np.zeros(len(self.drug_ids))
        for number, drug_id in enumerate(self.drug_ids.tolist()):
            drug = Cause(Kind.DRUG, number)
            for other, company in self.companions[drug].items():
                if other.kind is Kind.DISEASE and self.key(other)[0] in self.indications[drug_id]:
                    treated = min(self.companions[other][drug].share, INSEPARABLE_OVERLAP)
                    variances[number] += company.share * treated / (1 - treated)
        return variances

    def _first_days(self, reaction_id: int) -> tuple[Floats, Flags]:
        rows = self._around["reaction_concept_id"] == reaction_id
        rows[rows] = np.isin(self._around["drug_id"][rows], self.drug_ids)
        drugs = np.searchsorted(self.drug_ids, self._around["drug_id"][rows])
        log_odds = np.zeros(len(self.drug_ids))
        log_odds[drugs] = self._first_day_log_odds[rows]
        stated = self._prescribed_for["drug_concept_id"][
            self._prescribed_for["reaction_concept_id"] == reaction_id
        ]
        remedies = np.isin(self.drug_ids, stated)
        remedies[drugs] |= self._is_remedy[rows]
        return np.where(remedies, TREATMENT, log_odds), remedies

    def _following_episodes(self, db: Database) -> Flags:
        """Diseases that may be recorded because of an episode, and so explain only those of later days."""
        recoded = columns_of(db.read("work.recoded_disease"))
        whole = np.r_[self._reactions["concept_id"], recoded["concept_id"][recoded["first_too"]]]
        return np.isin(self.disease_ids, whole) | (self.windows[Kind.DISEASE].keys[:, 1] == 1)

    def _shapes(self, risk_days: int) -> dict[Kind, windows.Shapes]:
        bands = np.quantile(self._episodes["day"], np.arange(1, CALENDAR_BANDS) / CALENDAR_BANDS)
        return {
            Kind.DRUG: windows.drug_shapes(risk_days),
            Kind.INTERACTION: windows.interaction_shapes(),
            Kind.DISEASE: windows.disease_shapes(),
            Kind.UNRECORDED: windows.flare_shapes(),
            Kind.SURGERY: windows.procedure_shapes(),
            Kind.PROCEDURE: windows.procedure_shapes(),
            Kind.STAY: windows.stay_shapes(),
            Kind.TEST: windows.lab_day_shapes(),
            Kind.AGE: windows.age_shapes(),
            Kind.CALENDAR: windows.trend_shapes(sorted({0, *bands.astype(int).tolist()})),
            Kind.SEASON: windows.season_shapes(),
        }

    def _companions(self, db: Database) -> dict[Cause, dict[Cause, Company]]:
        """For each cause, those that often begin with it."""
        companions: dict[Cause, dict[Cause, Company]] = defaultdict(dict)
        for row in db.fetch("adr/causes/close_companions", share=LEAST_COMPANION_SHARE).to_pylist():
            drug = self._causes.get(("drug", row["drug_id"], 0))
            other = self._causes.get((row["kind"], row["cause_id"], row["partner_id"]))
            if drug and other:
                overlap = round(row["share_of_drug"] * row["share_of_other"], 6)
                companions[drug][other] = Company(row["share_of_drug"], overlap)
                companions[other][drug] = Company(row["share_of_other"], overlap)
        return defaultdict(dict, {cause: dict(sorted(each.items())) for cause, each in companions.items()})
