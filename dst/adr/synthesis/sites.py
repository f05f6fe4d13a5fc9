"""Lines up what several sites released, pair by pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dst.adr.causes.windows import Floats
from dst.adr.synthesis import disclosure
from dst.adr.synthesis.bands import BANDS
from dst.adr.synthesis.likelihood import SiteCounts

PAIR = ["drug_code", "reaction_code"]
# An excess on a first day that no site could judge makes no signal by itself.
UNSTATED_TRUST = 0.5
# A lower weight than this means that a companion could take most of the excess.
CROWDED_PERCENT = 50


class Release(NamedTuple):
    """What `disclosure.release_pairs` gave at one site, and the site's size."""

    pairs: pd.DataFrame
    tallies: pd.DataFrame
    least_count: int
    subjects: int


@dataclass(frozen=True)
class Network:
    """`pairs` has a row for each pair at any site, with the sites' judgements averaged by their sizes."""

    pairs: pd.DataFrame
    counts: list[SiteCounts]

    @classmethod
    def of(cls, releases: Sequence[Release]) -> Network:
        rows = pd.concat(
            [each.pairs.assign(size=max(each.subjects, 1)) for each in releases], ignore_index=True
        )
        is_counted = rows["status"] == disclosure.COUNTED
        by_pair = [rows[name] for name in PAIR]

        sizes = rows["size"]

        def mean(values: pd.Series) -> pd.Series:
            return (values * sizes).groupby(by_pair).sum() / (values.notna() * sizes).groupby(by_pair).sum()

        own_share = rows["own_percent"] / 100 * np.minimum(rows["weight_percent"] / CROWDED_PERCENT, 1)
        trust = mean(rows["first_day"].map(disclosure.FIRST_DAY_TRUST))
        listed, _, absent = disclosure.LEAFLETS
        pairs = pd.DataFrame(
            {
                "sites": is_counted.groupby(by_pair).sum(),
                "listed": (rows["leaflet"] == listed).groupby(by_pair).any(),
                "has_leaflet": (rows["leaflet"] != absent).groupby(by_pair).any(),
                "control": rows["negative_control"].astype(bool).groupby(by_pair).any(),
                "remedy": mean(rows["status"] == disclosure.REMEDY) >= 0.5,
                "inseparable": mean(rows["inseparable"].astype(float).where(is_counted)) >= 0.5,
                "own_share": mean(own_share.where(is_counted)).fillna(1).clip(0, 1),
                "confounding_sd": mean(rows["confounding_percent"] / 100),
                "trust": trust.fillna(UNSTATED_TRUST),
            }
        )
        return cls(pairs.reset_index(), [_counts(each, pairs.index) for each in releases])


def _counts(release: Release, index: pd.Index) -> SiteCounts:
    pairs, tallies = (
        rows.assign(row=index.get_indexer(pd.MultiIndex.from_frame(rows[PAIR])))
        for rows in (release.pairs[release.pairs["status"] == disclosure.COUNTED], release.tallies)
    )
    pairs, tallies = pairs.sort_values("row"), tallies.sort_values(["row", "band_id"])

    def by_band(column: str) -> Floats:
        return tallies[column].to_numpy(float, na_value=np.nan).reshape(-1, len(BANDS))

    shares, baseline = np.maximum(by_band("expected_per_million"), 1), by_band("baseline_percent") / 100
    observed_baseline = by_band("observed_baseline_percent") / 100
    return SiteCounts(
        release.least_count,
        pairs["row"].to_numpy(int),
        by_band("episodes").astype(int),
        shares / shares.sum(axis=1, keepdims=True),
        baseline,
        np.where(np.isnan(observed_baseline), baseline, np.maximum(observed_baseline, 0.01)),
        pairs["weight_percent"].to_numpy(float) / 100,
    )
