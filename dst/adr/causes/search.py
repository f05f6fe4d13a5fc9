"""Chooses the terms that explain a reaction, and finds other choices that explain it as well."""

from collections.abc import Callable, Collection, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dst.adr.causes.likelihood import Fit, Size, fit
from dst.adr.causes.records import Reaction, Records
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.series import Term
from dst.adr.causes.tallies import Expectation, Tallies
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import Flags, Ints

MAX_ROUNDS = 5
MAX_PROPOSALS = 24
MAX_RIVALS = 5
LEAST_EPISODES = 3
# Log likelihood that a term must earn, and the least that it must promise for it to be tried.
TERM_COST = 4.5
PROMISE = 2.5
# An explanation this far behind the best, in log likelihood, is ruled out.
DECISIVE_LEAD = 7.0
# Rivals pay little for extra causes: drugs given for one disease are often of one class and act alike.
RIVAL_TERM_COST = 0.5
# A background cause is contested only if drugs account for the rest of its onsets.
MOST_UNSHARED = 0.7
# A disease is there by the time it is diagnosed. So a passing effect that begins only later is less likely
# its own, and one that never passes is more likely so, by these log odds.
DISEASE_SHAPE_LOG_ODDS = 1.5
LEAST_CONTESTED_MARGIN = 6.0
LEAST_DISCOUNT = 0.1
TRENDS = (Kind.AGE, Kind.CALENDAR, Kind.SEASON)
MAIN_KINDS = tuple(kind for kind in Kind if kind is not Kind.INTERACTION)


class Explanation(NamedTuple):
    """Causes that can account for one excess of episodes, within a fit that holds them."""

    causes: list[Cause]
    fit: Fit
    log_weight: float


class Search:
    """Forward selection with backward elimination, for one reaction."""

    def __init__(self, records: Records, reaction: Reaction) -> None:
        self.records, self.reaction, self.series = records, reaction, reaction.series
        self.candidates = {
            kind: np.flatnonzero(pieces.episodes >= LEAST_EPISODES)
            for kind, pieces in self.series.pieces.items()
        }
        diseases = self.candidates[Kind.DISEASE]
        self.candidates[Kind.DISEASE] = diseases[~reaction.is_itself[diseases]]
        remedies = records.drug_ids[reaction.is_remedy]
        for kind in (Kind.DRUG, Kind.INTERACTION, Kind.UNRECORDED):
            numbers = self.candidates[kind]
            self.candidates[kind] = numbers[
                ~np.isin(self.series.pieces[kind].keys[numbers], remedies).any(axis=1)
            ]
        # The more candidates of a kind, the larger the best of them is by chance.
        self.costs = {
            kind: TERM_COST + np.log(max(len(numbers) / 50, 1)) for kind, numbers in self.candidates.items()
        }
        self.costs[Kind.STAY] = self.costs[Kind.TEST] = RIVAL_TERM_COST
        self.costs[Kind.INTERACTION] += TERM_COST
        self.costs[Kind.UNRECORDED] = TERM_COST - 1
        self._dismissed: set[Cause] = set()
        self._setting: dict[Term, Size] = {}

    def select(self) -> Expectation:
        setting = self._grow(Expectation(fit(self.series, {})), (Kind.STAY, Kind.TEST))
        self._setting = dict.fromkeys(setting.fit.sizes, Size())
        best = self._grow(setting, MAIN_KINDS)
        joint = self._grow(best, [Kind.INTERACTION])
        return best if joint is best else self._grow(joint, MAIN_KINDS)

    def rivals(self, best: Fit, cause: Cause) -> tuple[list[Explanation], float]:
        """The explanations of a cause's episodes, its own first, and how much it adds to the other causes."""
        explanations, banned = [Explanation([cause], best, 0.0)], {cause}
        company = self.records.companions[cause].values()
        unshared = 1 - max([sum(each.overlap for each in company), *(each.share for each in company)])
        if not cause.kind.is_drug and (
            unshared > MOST_UNSHARED or unshared * best.wald(cause) > DECISIVE_LEAD
        ):
            return explanations, np.inf
        reduced = self.drop(best, cause)
        margin = best.log_likelihood - reduced.log_likelihood
        if margin < LEAST_CONTESTED_MARGIN or margin * unshared > 3 * DECISIVE_LEAD:
            return explanations, margin
        promising = self._promises(Expectation(reduced), self._neighbours(cause, best))
        for _ in range(MAX_RIVALS):
            proposals = {term: gain for term, gain in promising.items() if term.cause not in banned}
            if sum(proposals.values()) < (margin - DECISIVE_LEAD) / 3 or not proposals:
                break
            rival = self._extended(reduced, proposals, cost_share=min(0.3 * margin / TERM_COST, 1.0))
            newcomers = [
                each for each in rival.causes if each not in best.causes and each not in reduced.causes
            ]
            lead = best.log_likelihood - rival.log_likelihood
            if not newcomers:
                reshaped = lead + RIVAL_TERM_COST * (len(rival.sizes) - len(reduced.sizes))
                return explanations, min(margin, reshaped)
            lead = (
                min(lead, lead * self._discount(cause, newcomers))
                + self._log_prior(best)
                - self._log_prior(rival)
            )
            if lead > DECISIVE_LEAD:
                break
            explanations.append(Explanation(newcomers, rival, -lead))
            banned.update(newcomers)
        return explanations, margin

    def structural_share(self, model: Fit, drug: Cause, tied: Collection[Cause]) -> float:
        """The most that a drug can be granted against diseases whose records are nearly its own.

        The few records that differ may be slips of recording, so only the shape of the effect can tell.
        """
        if not any(each.kind.is_background for each in tied):
            return 1.0
        shapes, sizes = self.series.pieces[Kind.DRUG].shapes, model.sizes_of(drug)
        main = max(sizes, key=lambda term: self.series.column(term).at_episodes.sum() * sum(sizes[term]))
        unlike_disease = shapes.is_delayed[main.shape] and not set(tied) & set(model.causes)
        return float(expit(DISEASE_SHAPE_LOG_ODDS * (1 if unlike_disease else -1)))

    def drop(self, model: Fit, cause: Cause) -> Fit:
        """The fit without a cause. A drug may have crowded out the hospital setting, which then returns."""
        sizes = self._setting | model.sizes if cause.kind.is_drug else model.sizes
        return fit(self.series, {term: size for term, size in sizes.items() if term.cause != cause})

    def score(self, model: Fit) -> float:
        return model.log_likelihood - sum(map(self._cost, model.sizes))

    def may_use_first_day(self, kind: Kind, numbers: Ints) -> Flags:
        """Not a drug that may be the treatment, nor a disease that may be part of the same reaction."""
        if kind is Kind.DISEASE:
            return ~self.records.follows_episodes[numbers]
        drugs = self.records.drug_ids[self.reaction.first_day_log_odds < LEAST_REACTION_LOG_ODDS]
        return ~np.isin(self.series.pieces[kind].keys[numbers], drugs).any(axis=1)

    def best_terms(self, kind: Kind, numbers: Ints, tallies: Tallies) -> dict[Term, float]:
        """Each cause's most promising shape, with the gain that it promises."""
        shapes = self.series.pieces[kind].shapes
        gains = tallies.gains(shapes)
        gains[np.ix_(~self.may_use_first_day(kind, numbers), shapes.uses_first_day)] = 0
        gains[tallies.observed @ (shapes.weights > 0).T < LEAST_EPISODES] = 0
        best = np.round(gains + np.log(shapes.prior) / 2, 6).argmax(axis=1)
        return {
            Term(Cause(kind, int(number)), int(shape)): float(gain)
            for number, shape, gain in zip(numbers, best, gains[np.arange(len(best)), best], strict=True)
        }

    def _discount(self, cause: Cause, others: Collection[Cause]) -> float:
        """The share of a drug's lead that counts against a disease that it nearly always comes with.

        Their records are then the same, and the lead only shows that drugs are allowed more shapes.
        """
        company = self.records.companions[cause]
        overlap = max(
            (company[each].overlap for each in others if each in company and each.kind.is_background),
            default=0,
        )
        return float(np.clip(2 * (1 - overlap), LEAST_DISCOUNT, 1))

    def _log_prior(self, model: Fit) -> float:
        """A model's standing against its rivals before the episodes are looked at."""
        return sum(self._shape_log_odds(term) - RIVAL_TERM_COST for term in model.sizes)

    def _cost(self, term: Term) -> float:
        return self.costs[term.cause.kind] - min(self._shape_log_odds(term), 0)

    def _shape_log_odds(self, term: Term) -> float:
        if term.cause.kind is not Kind.DISEASE:
            return 0.0
        shapes = self.series.pieces[Kind.DISEASE].shapes
        return DISEASE_SHAPE_LOG_ODDS * (
            int(shapes.is_lasting[term.shape]) - int(shapes.is_delayed[term.shape])
        )

    def _grow(self, best: Expectation, kinds: Collection[Kind]) -> Expectation:
        """Terms only ever raise the rate, so a cause that stops promising is not scanned again."""
        for _ in range(MAX_ROUNDS):
            proposals: dict[Term, float] = {}
            for kind in kinds:
                eligible = self._eligible(kind, [*best.fit.sizes, *proposals])
                numbers = np.array(
                    [each for each in eligible if Cause(kind, each) not in self._dismissed], int
                )
                tallies = best.tallies(kind, numbers)
                for row, (term, gain) in enumerate(self.best_terms(kind, numbers, tallies).items()):
                    if gain > max(self.costs[kind] - (TERM_COST - PROMISE), PROMISE):
                        proposals[term] = gain
                    if term.cause in best.fit.causes:
                        own = best.without(term.cause, tallies[row : row + 1])
                        proposals |= self.best_terms(kind, numbers[row : row + 1], own)
                    elif gain < PROMISE and kind in (Kind.DRUG, Kind.DISEASE, Kind.INTERACTION):
                        self._dismissed.add(term.cause)
            proposals = {term: gain for term, gain in proposals.items() if term not in best.fit.sizes}
            if not proposals:
                break
            grown = self._extended(best.fit, proposals)
            gain = self.score(grown) - self.score(best.fit)
            if gain > 1:
                best = Expectation(grown)
            if gain < TERM_COST:
                break
        return best

    def _eligible(self, kind: Kind, terms: Collection[Term]) -> Ints:
        """A drug can mark an unrecorded flare only if one of its indications is a cause when recorded."""
        numbers = self.candidates[kind]
        if kind is not Kind.UNRECORDED:
            return numbers
        diseases = {self.records.key(term.cause)[0] for term in terms if term.cause.kind is Kind.DISEASE}
        drugs = self.series.pieces[kind].keys[numbers, 1].tolist()
        return numbers[np.array([bool(self.records.indications[drug] & diseases) for drug in drugs], bool)]

    def _neighbours(self, cause: Cause, model: Fit) -> dict[Kind, Ints]:
        """The causes that might stand in for one."""
        neighbours = {
            kind: np.intersect1d([each.number for each in group], self.candidates[kind]).astype(int)
            for kind, group in groupby(sorted(self.records.companions[cause]), key=lambda each: each.kind)
        }
        if cause.kind is Kind.DRUG:
            flares = self._eligible(Kind.UNRECORDED, model.sizes)
            markers = self.series.pieces[Kind.UNRECORDED].keys[flares, 1]
            neighbours[Kind.UNRECORDED] = flares[markers == self.records.key(cause)[0]]
            if any(
                self.series.pieces[Kind.DRUG].shapes.is_lasting[term.shape] for term in model.sizes_of(cause)
            ):
                neighbours |= {kind: self.candidates[kind] for kind in TRENDS}
        return neighbours

    def _promises(self, expectation: Expectation, candidates: Mapping[Kind, Ints]) -> dict[Term, float]:
        promises: dict[Term, float] = {}
        for kind, numbers in candidates.items():
            if len(numbers):
                promises |= self.best_terms(kind, numbers, expectation.tallies(kind, numbers))
        return {term: gain for term, gain in promises.items() if gain > PROMISE}

    def _extended(self, model: Fit, proposals: Mapping[Term, float], cost_share: float = 1.0) -> Fit:
        """Refit with the best proposals, then drop the terms that do not earn their cost."""
        chosen = sorted(proposals, key=lambda term: (-round(proposals[term], 6), term))[:MAX_PROPOSALS]
        grown = fit(self.series, dict.fromkeys(chosen, Size()) | model.sizes)
        return self._pruned(grown, lambda term: cost_share * self._cost(term))

    def _pruned(self, model: Fit, cost: Callable[[Term], float]) -> Fit:
        """Drop weak terms in batches, halving a batch whose refit shows that it was needed."""
        needed: set[Term] = set()
        while weak := model.weak_terms(lambda term: -np.inf if term in needed else cost(term)):
            while True:
                smaller = fit(
                    self.series, {term: size for term, size in model.sizes.items() if term not in weak}
                )
                used = [term for term in weak if any(model.sizes[term])]
                if not used or model.log_likelihood - smaller.log_likelihood <= sum(map(cost, used)):
                    model = smaller
                    break
                if len(used) == 1:
                    needed.update(used)
                    break
                weak = weak[: weak.index(used[len(used) // 2])]
        return model
