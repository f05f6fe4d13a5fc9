"""Reads what the fit needs from the work tables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dst.adr.causes import windows
from dst.adr.causes.onsets import EPOCH
from dst.adr.causes.same_day import NEIGHBOURING_DAYS, TREATMENT, VISIT_DAY_RATIO, reaction_log_odds
from dst.adr.causes.series import CaseSeries
from dst.adr.causes.timeline import Axis, Cause, Kind, Windows, columns_of
from dst.adr.causes.windows import NEVER, Flags, Floats
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData

CALENDAR_BANDS = 8
LEAST_REASON_SHARE = 0.1


@dataclass(frozen=True)
class Reaction:
    """A case series, with what is known beforehand of each drug and disease."""

    concept_id: int
    series: CaseSeries
    first_day_log_odds: Floats
    """By drug: the log odds that an excess on its first day is a reaction, not the reason for it."""
    is_itself: Flags
    """By disease: whether it is this reaction."""


class Records:
    """Everyone's windows, and which causes keep company."""

    def __init__(self, db: Database, risk_days: int) -> None:
        db.materialize("work.fitted_episode", "adr/fitted_episodes")
        self._episodes = columns_of(db.fetch("adr/episode_days", epoch=EPOCH))
        self.episodes = len(self._episodes["day"])
        if not self.episodes:
            raise TooLittleData(
                "No reaction episode is dated to a day or a stay within an observation period."
            )
        self.reaction_ids = np.unique(self._episodes["reaction_concept_id"])
        self._axis = Axis(db.fetch("adr/period_days", epoch=EPOCH))
        self.windows = {
            kind: Windows.cut(
                db.fetch("adr/onset_days", kind=kind.value, epoch=EPOCH, never=NEVER), self._axis, shapes
            )
            for kind, shapes in self._shapes(risk_days).items()
        }
        if not len(self.windows[Kind.DRUG].keys):
            raise TooLittleData("No patient has both a reaction episode and a dated drug exposure.")
        self.drug_ids, self.disease_ids = (
            self.windows[kind].keys[:, 0] for kind in (Kind.DRUG, Kind.DISEASE)
        )
        self._causes = {
            (kind.value, cause_id): Cause(kind, number)
            for kind in (Kind.DRUG, Kind.DISEASE, Kind.STAY)
            for number, cause_id in enumerate(self.windows[kind].keys[:, 0].tolist())
        }
        self.companions = self._companions(db)
        self._reactions = columns_of(db.read("work.reaction"))
        recoded = db.fetch("adr/recoded_diseases", days=NEIGHBOURING_DAYS, ratio=VISIT_DAY_RATIO)["cause_id"]
        # These may be recorded because of an episode, so they explain only those of later days.
        self.follows_episodes = np.isin(
            self.disease_ids, np.r_[self._reactions["concept_id"], recoded.to_numpy()]
        )
        self._around = columns_of(db.fetch("adr/around_starts", days=NEIGHBOURING_DAYS))
        self._first_day_log_odds = reaction_log_odds(self._around)
        db.materialize("work.prescribed_for", "adr/prescribed_for", share=LEAST_REASON_SHARE)
        self._prescribed_for = columns_of(db.read("work.prescribed_for"))

    def reactions(self) -> Iterator[Reaction]:
        for concept_id in self.reaction_ids.tolist():
            rows = self._episodes["reaction_concept_id"] == concept_id
            person = self._axis.persons(self._episodes["person_id"][rows])
            day, exact = self._episodes["day"][rows], self._episodes["exact"][rows]
            concepts = self._reactions["concept_id"][self._reactions["reaction_concept_id"] == concept_id]
            yield Reaction(
                concept_id,
                CaseSeries(self._axis, self.windows, person, day, exact),
                self._first_days(concept_id),
                np.isin(self.disease_ids, [concept_id, *concepts]),
            )

    def key(self, cause: Cause) -> tuple[int, int]:
        cause_id, partner_id = self.windows[cause.kind].keys[cause.number].tolist()
        return cause_id, partner_id

    def _first_days(self, reaction_id: int) -> Floats:
        log_odds = np.zeros(len(self.drug_ids))
        rows = self._around["reaction_concept_id"] == reaction_id
        log_odds[np.searchsorted(self.drug_ids, self._around["drug_id"][rows])] = self._first_day_log_odds[
            rows
        ]
        remedies = self._prescribed_for["drug_concept_id"][
            self._prescribed_for["reaction_concept_id"] == reaction_id
        ]
        return np.where(np.isin(self.drug_ids, remedies), TREATMENT, log_odds)

    def _shapes(self, risk_days: int) -> dict[Kind, windows.Shapes]:
        bands = np.quantile(self._episodes["day"], np.arange(1, CALENDAR_BANDS) / CALENDAR_BANDS)
        disease_shapes = windows.disease_shapes()
        return {
            Kind.DRUG: windows.drug_shapes(risk_days),
            Kind.INTERACTION: windows.interaction_shapes(),
            Kind.DISEASE: disease_shapes,
            Kind.UNRECORDED: disease_shapes,
            Kind.STAY: windows.stay_shapes(),
            Kind.AGE: windows.age_shapes(),
            Kind.CALENDAR: windows.trend_shapes(sorted({0, *bands.astype(int).tolist()})),
            Kind.SEASON: windows.season_shapes(),
        }

    def _companions(self, db: Database) -> dict[Cause, dict[Cause, float]]:
        """For each cause, those that often begin with it, each with how nearly the two are one (0 to 1)."""
        companions: dict[Cause, dict[Cause, float]] = defaultdict(dict)
        for row in db.read("work.companion").to_pylist():
            drug, other = (
                self._causes.get(("drug", row["drug_id"])),
                self._causes.get((row["kind"], row["cause_id"])),
            )
            if drug and other:
                companions[drug][other] = companions[other][drug] = (
                    row["share_of_drug"] * row["share_of_other"]
                )
        return companions
