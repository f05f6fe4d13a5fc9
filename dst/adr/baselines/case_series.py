"""The multi-drug self-controlled case series, adjusted for the weeks after each diagnosis.

All observed time lies on one line of days, so a window is a pair of integers, `first` to `stop - 1`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dst.adr.baselines.conditional_poisson import RunDesign, fit_conditional_poisson
from dst.adr.baselines.ratios import from_log_scale

DIAGNOSIS_WINDOWS = ((0, 6), (7, 29), (30, 89))
# Wide enough to leave estimates from a few cases alone; it keeps those of inseparable causes finite.
PRIOR_VARIANCE = 9.0

_MOST_DRUGS = 300
_MOST_ADJUSTMENTS = 150


@dataclass(frozen=True)
class Windows:
    """Stretches of the line in which covariates hold. `covariate` numbers them within this set."""

    covariate: np.ndarray
    stratum: np.ndarray
    first: np.ndarray
    stop: np.ndarray

    @classmethod
    def within_periods(cls, causes: pd.DataFrame, first: pd.Series, last: pd.Series) -> "Windows":
        first = np.maximum(first.to_numpy(), causes["first_position"].to_numpy())
        stop = np.minimum(last.to_numpy() + 1, causes["stop_position"].to_numpy())
        kept = first < stop
        return cls(
            causes["covariate"].to_numpy()[kept], causes["stratum"].to_numpy()[kept], first[kept], stop[kept]
        )


class CaseSeries:
    """Fits one reaction at a time, from the frames that the `line_*` queries return."""

    def __init__(self, periods: pd.DataFrame, causes: pd.DataFrame, risk_days: int, min_cases: int) -> None:
        self._periods = periods
        self._observed_days = np.bincount(
            periods["stratum"], periods["stop_position"] - periods["first_position"]
        )
        self._risk_days, self._min_cases = risk_days, min_cases
        covariate, self._concept_ids = pd.factorize(causes["concept_id"], sort=True)
        causes = causes.assign(covariate=covariate)
        self._courses, self._diagnoses = causes[causes["is_drug"]], causes[~causes["is_drug"]]

    def fit(
        self, episodes: pd.DataFrame, own_concept_ids: list[int], onsets: pd.DataFrame | None
    ) -> pd.DataFrame:
        """One row per drug with enough cases. Diagnoses of the reaction itself do not explain it.

        `onsets` (by drug: onset_start_day, onset_end_day, days_after_stop) replaces the usual risk windows.
        """
        positions = episodes["position"].to_numpy()
        totals = np.bincount(episodes["stratum"], minlength=len(self._observed_days))
        is_case = totals > 0
        courses = self._courses[is_case[self._courses["stratum"]]]
        diagnoses = self._diagnoses[is_case[self._diagnoses["stratum"]]]
        diagnoses = diagnoses[~diagnoses["concept_id"].isin(own_concept_ids)]

        risk, *adjustments = self._drug_windows(courses, onsets)
        diagnosed = diagnoses["start_position"]
        adjustments += [
            Windows.within_periods(diagnoses, diagnosed + a, diagnosed + b) for a, b in DIAGNOSIS_WINDOWS
        ]
        daily_rate = totals / self._observed_days
        drug_windows, drugs = self._most_telling([risk], positions, daily_rate, _MOST_DRUGS)
        if not len(drugs):
            return pd.DataFrame()
        other_windows, _ = self._most_telling(adjustments, positions, daily_rate, _MOST_ADJUSTMENTS)
        other_windows["column"] += len(drugs)

        periods = self._periods[is_case[self._periods["stratum"]]]
        design, days, events, stratum = _stretches(
            pd.concat([drug_windows, other_windows]), periods, positions
        )
        log_ratio, standard_error = fit_conditional_poisson(design, days, events, stratum, PRIOR_VARIANCE)
        of_drugs = slice(len(drugs))
        fitted = pd.DataFrame(
            {
                "drug_concept_id": self._concept_ids[drugs],
                "cases": design.column_sums(events)[of_drugs].astype(int),
                **from_log_scale(log_ratio[of_drugs], standard_error[of_drugs]),
            }
        )
        return fitted[fitted["cases"] >= self._min_cases]

    def _drug_windows(self, courses: pd.DataFrame, onsets: pd.DataFrame | None) -> list[Windows]:
        """The risk windows, then any windows that only adjust."""
        start = courses["start_position"]
        usual_last = courses["end_position"] + self._risk_days
        if onsets is None:
            return [Windows.within_periods(courses, start, usual_last)]
        onset = onsets.reindex(courses["concept_id"]).set_axis(courses.index)
        first = start + onset["onset_start_day"].fillna(1).astype(int)
        last = np.fmin(start + onset["onset_end_day"], courses["end_position"] + onset["days_after_stop"])
        last = last.fillna(usual_last).astype(int)
        # A first day outside the risk window may be treatment for the reaction, so it is no baseline either.
        unjudged = courses[first > start]
        first_day = Windows.within_periods(unjudged, unjudged["start_position"], unjudged["start_position"])
        return [Windows.within_periods(courses, first, last), first_day]

    def _most_telling(
        self, sets: list[Windows], positions: np.ndarray, daily_rate: np.ndarray, most: int
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """The windows (column, first, stop) of the covariates worth fitting, and those covariates.

        They have enough events, and the largest crude excess if there are more than `most`.
        """
        count = len(self._concept_ids)
        covariate = np.concatenate([windows.covariate + place * count for place, windows in enumerate(sets)])
        stratum, first, stop = (
            np.concatenate([getattr(windows, name) for windows in sets])
            for name in ("stratum", "first", "stop")
        )
        observed = np.bincount(
            covariate, np.searchsorted(positions, stop) - np.searchsorted(positions, first)
        )
        expected = np.bincount(covariate, (stop - first) * daily_rate[stratum])
        eligible = np.flatnonzero(observed >= self._min_cases)
        excess = np.round(np.sqrt(observed[eligible]) - np.sqrt(expected[eligible]), 6)
        chosen = np.sort(eligible[np.argsort(-excess, kind="stable")[:most]])
        column = np.full(len(observed), -1)
        column[chosen] = np.arange(len(chosen))
        kept = column[covariate] >= 0
        return pd.DataFrame(
            {"column": column[covariate[kept]], "first": first[kept], "stop": stop[kept]}
        ), chosen


def _stretches(
    windows: pd.DataFrame, periods: pd.DataFrame, positions: np.ndarray
) -> tuple[RunDesign, np.ndarray, np.ndarray, np.ndarray]:
    """Cuts the periods wherever a window opens or closes: (design, days, events, stratum) of each stretch."""
    period_first, period_stop = periods["first_position"].to_numpy(), periods["stop_position"].to_numpy()
    edges = np.concatenate([windows["first"], windows["stop"], period_first, period_stop])
    cuts, place = np.unique(edges, return_inverse=True)
    first_row, stop_row = place[: 2 * len(windows)].reshape(2, -1)
    design = RunDesign(windows["column"].to_numpy(), first_row, stop_row, len(cuts) - 1)

    period = np.searchsorted(period_first, cuts[:-1], side="right") - 1
    # The line between two cases belongs to other people.
    days = np.where(cuts[:-1] < period_stop[period], np.diff(cuts), 0)
    stratum = pd.factorize(periods["stratum"])[0][period]
    return design, days, np.diff(np.searchsorted(positions, cuts)), stratum
