"""Decides what may leave a site, so that no small count can be worked out from what does.

Counts are of bands that do not overlap, with no total. Expectations are shares, which imply no total either.
Nothing is derived from a hidden count: no ratio, interval, profile or probability.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.synthesis.bands import BANDS, FIRST_DAY

MILLION = 1_000_000
LEAFLETS = ("listed", "unlisted", "absent")
COUNTED, REMEDY, UNORDERED = "counted", "remedy", "unordered"
# A site's reading of the first day, and the chance that it gives to a reaction there.
FIRST_DAY_TRUST = {"reaction": 0.95, "doubtful": 0.6, "treatment": 0.0, "unstated": np.nan}
CLEAR_FIRST_DAY = 0.8
SHARE_DIGITS, EFFECT_DIGITS, TOTAL_DIGITS = 3, 5, 2
PERCENT_STEP = 10

_IDS = ["drug_concept_id", "reaction_concept_id"]
_CODES = ["drug_code", "reaction_code"]


def hide_small(counts: Ints, least: int) -> Ints:
    """OHDSI's rule: 0 stays, and any other count below the least becomes minus the least."""
    return np.where((counts > 0) & (counts < least), -least, counts)


def rounded_count(count: int, least: int) -> int:
    """Rounded down, so that two exports do not differ by a handful."""
    step = 10 ** max(len(str(count)) - TOTAL_DIGITS, 1)
    return max(count // step * step, least) if count >= least else -least


def release_pairs(
    pairs: pd.DataFrame, tallies: pd.DataFrame, least: int
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """From rows of `network_pair`, with their codes, and of `network_tally`: the rows of both to export.

    The third result counts the pairs that stay behind, by reason.
    """
    pairs = pairs.reset_index(drop=True)
    episodes, expected, baseline, calm = (
        _by_band(pairs, tallies, name)
        for name in ("episodes", "expected", "expected_at_baseline", "observed_at_baseline")
    )
    shown = hide_small(episodes.astype(int), least)
    is_local = pairs[_CODES].isna().any(axis=1).to_numpy()
    is_rare = ~is_local & (pairs["patients"] < least).to_numpy()
    is_counted = ~is_local & ~is_rare & (pairs["status"] == COUNTED).to_numpy()
    is_revealed = _revealed_by_twin(pairs, episodes, shown, is_counted)
    left_out = {
        "pairs whose drug or reaction has only a local code or text": int(is_local.sum()),
        f"pairs with fewer than {least} patients": int(is_rare.sum()),
        "pairs whose hidden counts another drug's would reveal": int(is_revealed.sum()),
    }
    shares = expected / np.maximum(expected.sum(axis=1, keepdims=True), 1e-9)
    released = pairs[[*_CODES, "leaflet", "negative_control", "status"]].assign(
        **_judgements(pairs, shown, shares, is_counted)
    )
    rows = is_counted & ~is_revealed
    per_million = _significant(np.maximum(shares * MILLION, 1), SHARE_DIGITS).round().astype(int)
    baseline_share = np.clip((baseline + 1e-9) / (expected + 1e-9), 0.01, 1)
    calm_share = np.where(shown > 0, _percent(calm / np.maximum(episodes, 1), PERCENT_STEP // 2), np.nan)
    cells = pairs.loc[pairs.index[rows].repeat(len(BANDS)), _CODES].assign(
        band_id=np.tile(np.arange(len(BANDS)), rows.sum()),
        episodes=shown[rows].ravel(),
        expected_per_million=per_million[rows].ravel(),
        baseline_percent=_percent(baseline_share[rows], 1).ravel(),
        observed_baseline_percent=pd.array(calm_share[rows].ravel(), "Int64"),
    )
    return released[~is_local & ~is_rare & ~is_revealed], cells, left_out


def _by_band(pairs: pd.DataFrame, tallies: pd.DataFrame, column: str) -> Floats:
    rows = pd.MultiIndex.from_frame(pairs[_IDS]).get_indexer(pd.MultiIndex.from_frame(tallies[_IDS]))
    values = np.zeros((len(pairs) + 1, len(BANDS)))
    values[rows, tallies["band"].to_numpy(int)] = tallies[column]
    return values[:-1]


def _revealed_by_twin(pairs: pd.DataFrame, episodes: Floats, shown: Ints, is_counted: Flags) -> Flags:
    """Drugs that the same patients took share a total, so one's bands could be taken from the other's."""
    twins = pairs[["reaction_concept_id", "patients", "patient_set"]].assign(
        counts=np.unique(episodes, axis=0, return_inverse=True)[1].ravel()
    )[is_counted]
    kinds = twins.groupby(["reaction_concept_id", "patients", "patient_set"])["counts"].transform("nunique")
    return (kinds.reindex(pairs.index, fill_value=1) > 1).to_numpy() & (shown < 0).any(axis=1)


def _judgements(pairs: pd.DataFrame, shown: Ints, shares: Floats, is_counted: Flags) -> dict[str, np.ndarray]:
    """The fit contests only a drug with an excess, so its findings leave only if shown counts have one."""
    known = np.maximum(shown, 0)
    is_raised = known > known.sum(axis=1, keepdims=True) * shares
    has_excess = is_raised[:, FIRST_DAY >= 0].any(axis=1) & is_counted
    log_odds = pairs["first_day_log_odds"].to_numpy(float)
    reaction, doubtful, treatment, unstated = FIRST_DAY_TRUST
    readings = {
        unstated: (shown[:, FIRST_DAY == 0] <= 0).any(axis=1) | ~is_counted,
        treatment: log_odds < LEAST_REACTION_LOG_ODDS,
        doubtful: expit(log_odds) < CLEAR_FIRST_DAY,
    }
    return {
        "first_day": np.select(list(readings.values()), list(readings), reaction),
        "own_percent": np.where(has_excess, _percent(pairs["own_share"].to_numpy(float), PERCENT_STEP), 100),
        "weight_percent": np.where(has_excess, _percent(pairs["weight"].to_numpy(float), PERCENT_STEP), 100),
        "confounding_percent": _percent(pairs["confounding_sd"].to_numpy(float), PERCENT_STEP),
        "inseparable": pairs["inseparable"].to_numpy(bool) & has_excess,
    }


def release_companions(companions: pd.DataFrame, pairs: pd.DataFrame, least: int) -> pd.DataFrame:
    """The rows of `network_companion`, with their codes, to export beside these pairs."""
    is_known = companions[["drug_code", "other_drug_code"]].isin(set(pairs["drug_code"])).all(axis=1)
    kept = companions[is_known & (companions["starts"] >= least)]
    return kept[["drug_code", "other_drug_code"]].assign(
        together_percent=_percent(kept["share"].to_numpy(float), PERCENT_STEP)
    )


def release_effects(effects: pd.DataFrame, least: int) -> tuple[pd.DataFrame, dict[str, int]]:
    """The rows of `study_effect` to export, and how many stay behind, by reason."""
    is_declared, is_large = effects["is_declared"].astype(bool), effects["fewest_patients"] >= least
    left_out = {
        "effects of columns that the study file does not name": int((~is_declared).sum()),
        f"effects that rest on a cell of fewer than {least} patients": int((is_declared & ~is_large).sum()),
    }
    kept = effects.loc[is_declared & is_large, ["step_number", "term", "step_title", "measure"]]
    rounded = {
        name: _significant(effects[name][kept.index].to_numpy(float), EFFECT_DIGITS)
        for name in ("estimate", "standard_error")
    }
    return kept.assign(**rounded).sort_values(["step_number", "term"]), left_out


def _percent(shares: Floats, step: int) -> Ints:
    return ((shares * 100 / step).round(6).round() * step).astype(int)


def _significant(values: Floats, digits: int) -> Floats:
    unit = 10.0 ** (np.floor(np.log10(np.where(values == 0, 1, np.abs(values)))) + 1 - digits)
    return (values / unit).round() * unit
