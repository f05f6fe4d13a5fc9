"""Lines up what several sites released, pair by pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from dst.adr.arrays import Floats
from dst.adr.causes.rivals import INSEPARABLE_SHARE
from dst.adr.signals.priors import Knowledge
from dst.adr.synthesis import disclosure
from dst.adr.synthesis.bands import BANDS
from dst.adr.synthesis.companions import LEAST_CONTESTED_OVERLAP, Companions
from dst.adr.synthesis.likelihood import SiteCounts

PAIR = ["drug_code", "reaction_code"]
# An excess on a first day that no site could judge is too little for a signal by itself.
UNSTATED_TRUST = 0.7
# A site that reads this many first days, and all as treatment, dates its records by visit.
LEAST_FIRST_DAYS = 10
# Sites make like mistakes, so the odds that an excess is the drug's are raised to no higher power.
GREATEST_ODDS_POWER = 2
# A lower weight than this means that a companion could take most of the excess.
CROWDED_PERCENT = 50


class Release(NamedTuple):
    """What `disclosure` released at one site, and the site's size."""

    pairs: pd.DataFrame
    tallies: pd.DataFrame
    companions: pd.DataFrame
    least_count: int
    subjects: int

    @property
    def size(self) -> float:
        return float(max(self.subjects, 1))

    @property
    def unstated_trust(self) -> float:
        stated = self.pairs["first_day"].map(disclosure.FIRST_DAY_TRUST).dropna()
        return 0.0 if len(stated) >= LEAST_FIRST_DAYS and not stated.any() else UNSTATED_TRUST


@dataclass(frozen=True)
class Network:
    """`pairs` has a row for each pair at any site, with the sites' judgements averaged by their sizes."""

    pairs: pd.DataFrame
    counts: list[SiteCounts]
    companions: Companions

    @classmethod
    def of(cls, releases: Sequence[Release]) -> Network:
        rows = pd.concat(
            [each.pairs.assign(size=each.size, unstated_trust=each.unstated_trust) for each in releases],
            ignore_index=True,
        )
        pairs = _merged_judgements(rows)
        is_kept = (rows["status"] == disclosure.COUNTED) & ~_is_lost_to_rival(rows)
        is_kept_somewhere = is_kept.groupby([rows[name] for name in PAIR]).any()
        counts = [_counts(each, is_kept_somewhere) for each in releases]
        pairs = pairs.reset_index()
        return cls(pairs, counts, _companions(releases, pairs))

    @property
    def knowledge(self) -> Knowledge:
        listed, has_leaflet, control = (
            self.pairs[name].to_numpy() for name in ("listed", "has_leaflet", "control")
        )
        none = np.zeros(len(listed))
        return Knowledge(listed, has_leaflet & ~listed, control, unordered=none, stopped=none)


def _merged_judgements(rows: pd.DataFrame) -> pd.DataFrame:
    is_counted, sizes = rows["status"] == disclosure.COUNTED, rows["size"]
    by_pair = [rows[name] for name in PAIR]

    def mean(values: pd.Series) -> pd.Series:
        return (values * sizes).groupby(by_pair).sum() / (values.notna() * sizes).groupby(by_pair).sum()

    inseparable = mean(rows["inseparable"].astype(float).where(is_counted)) >= 0.5
    own_share = rows["own_percent"] / 100 * np.minimum(rows["weight_percent"] / CROWDED_PERCENT, 1)
    own_share = mean(own_share.where(is_counted)).fillna(1).clip(0, 1)
    # Sites that lean the same way are surer together, unless the doubt is one that no records can settle.
    counted_sizes = sizes.where(is_counted)
    equal_sites = counted_sizes.groupby(by_pair).sum() ** 2 / (counted_sizes**2).groupby(by_pair).sum()
    power = np.sqrt(equal_sites.fillna(1)).clip(upper=GREATEST_ODDS_POWER).mask(inseparable, 1)
    listed, _, absent = disclosure.LEAFLETS
    return pd.DataFrame(
        {
            "sites": is_counted.groupby(by_pair).sum(),
            "listed": (rows["leaflet"] == listed).groupby(by_pair).any(),
            "has_leaflet": (rows["leaflet"] != absent).groupby(by_pair).any(),
            "control": rows["negative_control"].astype(bool).groupby(by_pair).any(),
            "remedy": mean(rows["status"] == disclosure.REMEDY) >= 0.5,
            "inseparable": inseparable,
            "own_share": expit(logit(own_share) * power),
            "confounding_sd": mean(rows["confounding_percent"] / 100),
            "trust": mean(rows["first_day"].map(disclosure.FIRST_DAY_TRUST)).fillna(
                mean(rows["unstated_trust"])
            ),
        }
    )


def _is_lost_to_rival(pairs: pd.DataFrame) -> pd.Series:
    """The site's expected counts then leave out a cause that it all but accepts, so their excess is false."""
    return (pairs["own_percent"] < 100 * INSEPARABLE_SHARE) & ~pairs["inseparable"].astype(bool)


def _companions(releases: Sequence[Release], pairs: pd.DataFrame) -> Companions:
    """A drug's shares are averaged over the sites that have the drug."""
    drugs = ["drug_code", "other_drug_code"]
    sizes = pd.concat([pd.Series(each.size, each.pairs["drug_code"].unique()) for each in releases])
    rows = pd.concat([each.companions.assign(size=each.size) for each in releases], ignore_index=True)
    weight = rows["size"] / rows["drug_code"].map(sizes.groupby(level=0).sum())
    rows["share"] = (rows["together_percent"] / 100 * weight).astype(float)
    rows = rows.groupby(drugs, as_index=False)["share"].sum()
    rows = rows.merge(rows.set_axis([*drugs[::-1], "other_share"], axis=1))
    rows["overlap"] = (rows["share"] * rows["other_share"]).round(6)
    rows = rows[rows["overlap"] >= LEAST_CONTESTED_OVERLAP].merge(pairs[PAIR].reset_index(names="pair"))
    rows = rows.merge(pairs[PAIR].reset_index(names="other").rename(columns={drugs[0]: drugs[1]}))
    return Companions(*(rows[name].to_numpy() for name in Companions._fields))


def _counts(release: Release, is_kept_somewhere: pd.Series) -> SiteCounts:
    index = is_kept_somewhere.index
    pairs, tallies = (
        rows.assign(row=index.get_indexer(pd.MultiIndex.from_frame(rows[PAIR])))
        for rows in (release.pairs[release.pairs["status"] == disclosure.COUNTED], release.tallies)
    )
    pairs, tallies = pairs.sort_values("row"), tallies.sort_values(["row", "band_id"])

    def by_band(column: str) -> Floats:
        return tallies[column].to_numpy(float, na_value=np.nan).reshape(-1, len(BANDS))

    shares, baseline = np.maximum(by_band("expected_per_million"), 1), by_band("baseline_percent") / 100
    observed_baseline = by_band("observed_baseline_percent") / 100
    is_set_aside = _is_lost_to_rival(pairs).to_numpy() & is_kept_somewhere.to_numpy()[pairs["row"]]
    return SiteCounts(
        release.least_count,
        pairs["row"].to_numpy(int),
        by_band("episodes").astype(int),
        shares / shares.sum(axis=1, keepdims=True),
        baseline,
        np.where(np.isnan(observed_baseline), baseline, np.maximum(observed_baseline, 0.01)),
        np.where(is_set_aside, 0, pairs["weight_percent"].to_numpy(float) / 100),
    )
