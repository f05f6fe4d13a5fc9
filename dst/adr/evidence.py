"""Turns each source into masses, and combines them so that no record counts twice."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from dst import Mass, cautious, conflict, dempster
from dst.adr.arrays import Flags, Floats, Ints

FRAME = ("causes", "not")
# No source is ever certain, so sources can always be combined.
LEAST_IGNORANCE = 1e-6
# Where a rival explains the same episodes, belief is what a sceptic grants at these odds against the drug.
SCEPTICISM = 4.0


class Opinions(NamedTuple):
    """Experts' masses, each on one row of a batch."""

    rows: Ints
    authors: list[str]
    masses: Mass

    @classmethod
    def none(cls) -> "Opinions":
        return cls(np.zeros(0, int), [], binary_mass(np.zeros(0), np.zeros(0)))

    @classmethod
    def read(cls, table: pa.Table, rows: Ints) -> "Opinions":
        """From rows of work.opinion, leaving out those whose row is -1."""
        table = table.filter(rows >= 0)
        support, reliability = table["support"].to_numpy(), table["reliability"].to_numpy()
        masses = binary_mass(reliability * support, reliability * (1 - support))
        return cls(rows[rows >= 0], table["author"].to_pylist(), masses)


class Verdict(NamedTuple):
    belief: Floats
    probability: Floats
    plausibility: Floats
    conflict: Floats


def binary_mass(causes: Floats, does_not: Floats) -> Mass:
    mass = Mass(FRAME, {"causes": causes, "not": does_not, ...: 1 - causes - does_not})
    return mass.discount(reliability=1 - LEAST_IGNORANCE)


def mass_of_shift(prior: float, posterior: Floats, contested: Flags | bool = False) -> Mass:
    """The least committed masses that take the prior to the posterior, when ignorance is split by the prior.

    Mass that belongs to the union of a drug and its rivals says nothing on this frame.
    """
    granted = np.where(contested, expit(logit(posterior) - np.log(SCEPTICISM)), posterior)
    return binary_mass(np.maximum(granted - prior, 0) / (1 - prior), np.maximum(prior - posterior, 0) / prior)


def combine(records: Mass, opinions: Opinions, leaflet: Mass, probability: Floats) -> Verdict:
    """Experts read the same records, so the cautious rule joins them; Dempster's rule adds the leaflet.

    `probability` is the posterior from records and leaflet. Experts move it by what they add to the records.
    """
    causes, does_not = records.mass("causes").copy(), records.mass("not").copy()
    for row in np.unique(opinions.rows):
        group = cautious(
            records[row], *(opinions.masses[each] for each in np.flatnonzero(opinions.rows == row))
        )
        causes[row], does_not[row] = group.mass("causes"), group.mass("not")
    group = binary_mass(causes, does_not)
    combined = dempster(group, leaflet)
    belief, plausibility = combined.belief("causes"), combined.plausibility("causes")

    # The probability keeps its place within the interval as the experts move the ends.
    unaided = dempster(binary_mass(records.mass("causes"), records.mass("not")), leaflet)
    place = np.clip((probability - unaided.belief("causes")) / unaided.mass(...), 0, 1)
    has_opinion = np.isin(np.arange(len(probability)), opinions.rows)
    probability = np.where(has_opinion, belief + place * (plausibility - belief), probability)
    return Verdict(
        np.minimum(belief, probability),
        probability,
        np.maximum(plausibility, probability),
        conflict(group, leaflet),
    )


def mass_columns(mass: Mass) -> dict[str, Floats]:
    return {"m_causes": mass.mass("causes"), "m_not": mass.mass("not"), "m_unknown": mass.mass(...)}
