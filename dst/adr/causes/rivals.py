"""Finds other causes that would explain a cause's episodes about as well."""

from collections.abc import Callable, Collection
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from dst.adr.arrays import Floats, Ints
from dst.adr.causes.likelihood import Fit
from dst.adr.causes.search import DISEASE_SHAPE_LOG_ODDS, TERM_COST, Search
from dst.adr.causes.tallies import TINY, Expectation, Tallies
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import Grid

MAX_RIVALS, MAX_SWAPS = 5, 8
# In log likelihood: a cause that adds less is not worth contesting, and a rival this far behind is ruled out.
LEAST_CONTESTED_MARGIN, DECISIVE_LEAD = 6.0, 7.0
# What a rival promises before it is fitted may fall short of what it earns by this factor.
SLACK = 3
# Rivals pay little for extra causes: drugs given for one disease are often of one class and act alike.
RIVAL_TERM_COST = 0.5
# A cause that is no drug is contested only if drugs come with at least this share of its onsets.
LEAST_ACCOMPANIED = 0.3
LEAST_DISCOUNT = 0.1
INSEPARABLE_SHARE = 0.15
TRENDS = (Kind.AGE, Kind.CALENDAR, Kind.SEASON)


class Explanation(NamedTuple):
    """Causes that can account for one excess of episodes, within a fit that holds them."""

    causes: list[Cause]
    fit: Callable[[], Fit]
    score: float
    log_weight: float


class Contest(NamedTuple):
    """The explanations of a cause's episodes, its own first, and what it adds to the log likelihood."""

    explanations: list[Explanation]
    margin: float
    without: Fit | None = None

    @property
    def shares(self) -> Floats:
        return softmax([each.log_weight for each in self.explanations])

    def inseparable_from(self, place: int) -> set[Cause]:
        """The causes of the other explanations that, like this one, keep a real share."""
        standing = np.flatnonzero(self.shares >= INSEPARABLE_SHARE)
        others = [other for other in standing if other != place and place in standing]
        return {cause for other in others for cause in self.explanations[other].causes}


def settle(search: Search, best: Fit) -> tuple[Fit, dict[Cause, Contest]]:
    """The best fit and the contest of each of its causes. A rival that proves the better takes over.

    Of two drugs that stand in for each other one must go, or each would seem to add nothing.
    """
    best, swaps, contests = _give_tied_excess_to_drugs(search, best), 0, {}
    while open_causes := [cause for cause in best.causes if cause not in contests]:
        cause = open_causes[0]
        contest = contests[cause] = _contest(search, best, cause)
        stand_ins = [each for each in search.records.companions[cause] if each in best.causes]
        if stand_ins and contest.without and search.score(contest.without) > search.score(best) - 1:
            best = contest.without
            contests = {each: contests[each] for each in contests if each not in stand_ins}
            continue
        # Fits are large, and this one is not needed again.
        contests[cause] = contest._replace(without=None)
        leader = max(contest.explanations, key=lambda each: each.score)
        if swaps < MAX_SWAPS and leader.score > search.score(best) + 1:
            best, swaps = leader.fit(), swaps + 1
    return best, {cause: contests[cause] for cause in best.causes}


def structural_log_odds(search: Search, model: Fit, drug: Cause) -> float:
    """The most that a drug can be granted against the causes tied to it.

    The few records that differ may be slips of recording, so only the shape of the effect can tell:
    a disease is there by the day of its diagnosis, and a drug's effect comes later and passes.
    """
    tied = search.records.tied_to(drug)
    if not tied:
        return np.inf
    shapes, sizes = search.series.pieces[Kind.DRUG].shapes, model.sizes_of(drug)
    main = max(sizes, key=lambda term: search.series.column(term).at_episodes.sum() * sum(sizes[term]))
    if shapes.is_lasting[main.shape]:
        return -DISEASE_SHAPE_LOG_ODDS
    if shapes.is_delayed[main.shape] and not tied & set(model.causes):
        return DISEASE_SHAPE_LOG_ODDS
    # The two may have split one excess between them, and it is the whole that tells.
    for other in sorted(tied & set(model.causes)):
        model = search.drop(model, other)
    quiet = _quiet_start(shapes.grid, Expectation(model).without(drug))
    return float(np.clip(quiet - DISEASE_SHAPE_LOG_ODDS, -DISEASE_SHAPE_LOG_ODDS, DISEASE_SHAPE_LOG_ODDS))


def _give_tied_excess_to_drugs(search: Search, model: Fit) -> Fit:
    """A drug that the shape favours takes all passing excess from its disease, which may contest it."""
    lasting = search.series.pieces[Kind.DISEASE].shapes.is_lasting
    for drug in [each for each in model.causes if each.kind is Kind.DRUG]:
        diseases = {each for each in search.records.tied_to(drug) if each.kind is Kind.DISEASE}
        passing = [term for term in model.sizes if term.cause in diseases and not lasting[term.shape]]
        if passing and structural_log_odds(search, model, drug) > 0:
            model = search.refit({term: size for term, size in model.sizes.items() if term not in passing})
    return model


def _odds_by_shape(search: Search, model: Fit, causes: list[Cause], others: list[Cause]) -> float:
    """The log odds of a lone drug against rivals that are tied to it; else 0."""
    drug = causes[0]
    if len(causes) > 1 or drug.kind is not Kind.DRUG or search.records.tied_to(drug).isdisjoint(others):
        return 0.0
    return structural_log_odds(search, model, drug)


def _quiet_start(grid: Grid, tally: Tallies) -> float:
    """The log likelihood ratio that an excess of the next days has not begun by the first."""
    first, following = grid.box(0, 1), grid.box(1, 15)
    observed, expected = tally.observed[0], tally.expected[0] + TINY
    ratio = max(observed @ following / (expected @ following), 1)
    return float(expected @ first * (ratio - 1) - observed @ first * np.log(ratio))


def _contest(search: Search, best: Fit, cause: Cause) -> Contest:
    """Take the cause out and let its neighbours fill the gap, again and again without those that did."""
    explanations, banned = [Explanation([cause], best.packed(), search.score(best), 0.0)], {cause}
    company = search.records.companions[cause].values()
    accompanied = max([sum(each.overlap for each in company), *(each.share for each in company)])
    if not cause.kind.is_drug and (
        accompanied < LEAST_ACCOMPANIED or (1 - accompanied) * best.wald(cause) > DECISIVE_LEAD
    ):
        return Contest(explanations, np.inf)
    reduced = search.drop(best, cause)
    margin = best.log_likelihood - reduced.log_likelihood
    if margin < LEAST_CONTESTED_MARGIN or (1 - accompanied) * margin > SLACK * DECISIVE_LEAD:
        return Contest(explanations, margin, reduced if cause.kind is Kind.DRUG else None)

    promising = search.promises(Expectation(reduced), _neighbours(search, best, cause))
    for _ in range(MAX_RIVALS):
        proposals = {term: gain for term, gain in promising.items() if term.cause not in banned}
        if not proposals or SLACK * sum(proposals.values()) < margin - DECISIVE_LEAD:
            break
        # A weak cause's rivals are weak too, and must not be pruned for it.
        rival = search.extended(reduced, proposals, cost_share=min(margin / SLACK / TERM_COST, 1.0))
        newcomers = sorted(set(rival.causes) - set(best.causes) - set(reduced.causes))
        lead = best.log_likelihood - rival.log_likelihood
        if not newcomers:
            margin = min(margin, lead + RIVAL_TERM_COST * (len(rival.sizes) - len(reduced.sizes)))
            break
        lead = min(lead, lead * _discount(search, cause, newcomers))
        lead += _log_prior(search, best) - _log_prior(search, rival)
        if lead > max(DECISIVE_LEAD, margin / SLACK):
            break
        if (own := _odds_by_shape(search, best, [cause], newcomers)) > 0:
            lead = max(lead, own)
        if (theirs := _odds_by_shape(search, rival, newcomers, [cause])) > 0:
            lead = min(lead, -theirs)
        if lead > DECISIVE_LEAD:
            break
        explanations.append(Explanation(newcomers, rival.packed(), search.score(rival), -lead))
        banned.update(newcomers)
    return Contest(explanations, margin)


def _neighbours(search: Search, model: Fit, cause: Cause) -> dict[Kind, Ints]:
    """The causes that might stand in for one."""
    neighbours = {
        kind: np.intersect1d([each.number for each in group], search.candidates[kind]).astype(int)
        for kind, group in groupby(sorted(search.records.companions[cause]), key=lambda each: each.kind)
    }
    if cause.kind is Kind.DRUG:
        pieces, flares = search.series.pieces, search.eligible(Kind.UNRECORDED, model.sizes)
        markers = pieces[Kind.UNRECORDED].keys[flares, 1]
        neighbours[Kind.UNRECORDED] = flares[markers == search.records.key(cause)[0]]
        if any(pieces[Kind.DRUG].shapes.is_lasting[term.shape] for term in model.sizes_of(cause)):
            neighbours |= {kind: search.candidates[kind] for kind in TRENDS}
    return neighbours


def _discount(search: Search, cause: Cause, others: Collection[Cause]) -> float:
    """The share of a drug's lead that counts against a disease that it nearly always comes with.

    Their records are then the same, and the lead only shows that drugs are allowed more shapes.
    """
    company = search.records.companions[cause]
    overlaps = [company[each].overlap for each in others if each in company and each.kind.is_background]
    return float(np.clip(2 * (1 - max(overlaps, default=0)), LEAST_DISCOUNT, 1))


def _log_prior(search: Search, model: Fit) -> float:
    """A model's standing against its rivals before the episodes are looked at."""
    return sum(search.shape_log_odds(term) - RIVAL_TERM_COST for term in model.sizes)
