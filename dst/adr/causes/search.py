"""Chooses the terms that explain a reaction."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from dst.adr.arrays import Flags, Ints
from dst.adr.causes.likelihood import Fit, Size, fit
from dst.adr.causes.records import Reaction, Records
from dst.adr.causes.same_day import LEAST_REACTION_LOG_ODDS
from dst.adr.causes.series import Term
from dst.adr.causes.tallies import Expectation, Tallies
from dst.adr.causes.timeline import Cause, Kind

MAX_ROUNDS = 5
MAX_PROPOSALS = 24
LEAST_EPISODES = 3
# Log likelihood that a term must earn, and the least that it must promise for it to be tried.
TERM_COST = 4.5
PROMISE = 2.5
# Hospital time, surgery and lab tests are known to matter, and an unrecorded flare is likely to.
SETTING_COST, UNRECORDED_COST = 0.5, 3.5
# What a suspect drug is given for is adjusted for on slight evidence, or the drug would take its episodes.
INDICATION_COST = 1.5
USUAL_CANDIDATES = 50
# A disease is there by the time it is diagnosed. So a passing effect that begins only later is less likely
# its own, and one that never passes is more likely so, by these log odds.
DISEASE_SHAPE_LOG_ODDS = 1.5
MAIN_KINDS = tuple(kind for kind in Kind if kind is not Kind.INTERACTION)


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
            kind: TERM_COST + np.log(max(len(numbers) / USUAL_CANDIDATES, 1))
            for kind, numbers in self.candidates.items()
        }
        self.costs[Kind.STAY] = self.costs[Kind.TEST] = self.costs[Kind.SURGERY] = SETTING_COST
        self.costs[Kind.INTERACTION] += TERM_COST
        self.costs[Kind.UNRECORDED] = UNRECORDED_COST
        self._dismissed: set[Cause] = set()
        self._indications: set[Cause] = set()
        self._setting: dict[Term, Size] = {}
        self._compound = False

    def select(self) -> Expectation:
        """The best fit, grown from the hospital setting outwards; pairs of drugs come last."""
        setting = self._grow(Expectation(self.refit({})), (Kind.STAY, Kind.SURGERY, Kind.TEST))
        self._setting = dict.fromkeys(setting.fit.sizes, Size())
        best = self._with_indications(self._compounded(self._grow(setting, MAIN_KINDS)))
        joint = self._grow(best, [Kind.INTERACTION])
        return best if joint is best else self._grow(joint, MAIN_KINDS)

    def drop(self, model: Fit, cause: Cause) -> Fit:
        """The fit without a cause. A drug may have crowded out the hospital setting, which then returns."""
        sizes = self._setting | model.sizes if cause.kind.is_drug else model.sizes
        return self.refit({term: size for term, size in sizes.items() if term.cause != cause})

    def score(self, model: Fit) -> float:
        return model.log_likelihood - sum(map(self._cost, model.sizes))

    def may_use_first_day(self, kind: Kind, numbers: Ints) -> Flags:
        """Not a drug or procedure that may answer the episode, nor a disease that may be part of it."""
        if kind is Kind.DISEASE:
            return ~self.records.follows_episodes[numbers]
        if kind is Kind.PROCEDURE:
            return np.zeros(len(numbers), bool)
        drugs = self.records.drug_ids[self.reaction.first_day_log_odds < LEAST_REACTION_LOG_ODDS]
        return ~np.asarray(np.isin(self.series.pieces[kind].keys[numbers], drugs).any(axis=1))

    def best_terms(
        self, kind: Kind, numbers: Ints, tallies: Tallies, as_rival: bool = False
    ) -> dict[Term, float]:
        """Each cause's most promising shape, with the gain that it promises.

        An excess that begins after a diagnosis and passes is left to any drug that is tied to the disease,
        so that the two do not split it. The disease may still claim the whole as its rival.
        """
        shapes = self.series.pieces[kind].shapes
        gains = tallies.gains(shapes)
        gains[np.ix_(~self.may_use_first_day(kind, numbers), shapes.uses_first_day)] = 0
        gains[tallies.observed @ (shapes.weights > 0).T < LEAST_EPISODES] = 0
        if kind is Kind.DISEASE and not as_rival:
            tied = np.array([bool(self.records.tied_to(Cause(kind, each))) for each in numbers], bool)
            gains[
                np.ix_(
                    tied & ~self.records.follows_episodes[numbers],
                    ~shapes.uses_first_day & ~shapes.is_lasting,
                )
            ] = 0
        best = np.round(gains + np.log(shapes.prior) / 2, 6).argmax(axis=1)
        return {
            Term(Cause(kind, int(number)), int(shape)): float(gain)
            for number, shape, gain in zip(numbers, best, gains[np.arange(len(best)), best], strict=True)
        }

    def refit(self, start: Mapping[Term, Size]) -> Fit:
        return fit(self.series, start, self._compound)

    def _compounded(self, best: Expectation) -> Expectation:
        """Fits in which ratios multiply are slower, so the search takes them up only if they are better."""
        product = fit(self.series, best.fit.sizes, compound=True)
        self._compound = product.log_likelihood > best.fit.log_likelihood + 1
        if not self._compound:
            return best
        return self._grow(Expectation(self._pruned(product, self._cost)), MAIN_KINDS)

    def _with_indications(self, best: Expectation) -> Expectation:
        """Offer the fitted drugs' usual indications, each in the shape it would take without those drugs."""
        records, drugs = self.records, set()
        for drug in (cause for cause in best.fit.causes if cause.kind is Kind.DRUG):
            usual = records.indications[records.key(drug)[0]]
            for other in records.companions[drug].keys() - records.tied_to(drug) - set(best.fit.causes):
                if other.kind is Kind.DISEASE and records.key(other)[0] in usual:
                    self._indications.add(other)
                    drugs.add(drug)
        numbers = np.intersect1d([each.number for each in self._indications], self.candidates[Kind.DISEASE])
        if not len(numbers):
            return best
        without = self.refit({term: size for term, size in best.fit.sizes.items() if term.cause not in drugs})
        proposals = self.best_terms(
            Kind.DISEASE, numbers, Expectation(without).tallies(Kind.DISEASE, numbers)
        )
        adjusted = self.extended(best.fit, proposals)
        if self.score(adjusted) <= self.score(best.fit):
            return best
        return self._grow(Expectation(adjusted), [Kind.UNRECORDED])

    def _cost(self, term: Term) -> float:
        cost = INDICATION_COST if term.cause in self._indications else self.costs[term.cause.kind]
        return cost - min(self.shape_log_odds(term), 0)

    def shape_log_odds(self, term: Term) -> float:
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
                eligible = self.eligible(kind, [*best.fit.sizes, *proposals])
                numbers = np.array(
                    [each for each in eligible if Cause(kind, each) not in self._dismissed], int
                )
                if not len(numbers):
                    continue
                tallies = best.tallies(kind, numbers)
                for row, (term, gain) in enumerate(self.best_terms(kind, numbers, tallies).items()):
                    if gain > max(self.costs[kind] - (TERM_COST - PROMISE), PROMISE):
                        proposals[term] = gain
                    if term.cause in best.fit.causes:
                        own = best.without(term.cause, tallies[row : row + 1])
                        proposals |= self.best_terms(kind, numbers[row : row + 1], own)
                    elif gain < PROMISE and kind in (
                        Kind.DRUG,
                        Kind.DISEASE,
                        Kind.PROCEDURE,
                        Kind.INTERACTION,
                    ):
                        self._dismissed.add(term.cause)
            proposals = {term: gain for term, gain in proposals.items() if term not in best.fit.sizes}
            if not proposals:
                break
            grown = self.extended(best.fit, proposals)
            gain = self.score(grown) - self.score(best.fit)
            if gain > 1:
                best = Expectation(grown)
            if gain < TERM_COST:
                break
        return best

    def eligible(self, kind: Kind, terms: Collection[Term]) -> Ints:
        """A drug can mark an unrecorded flare only if one of its indications is a cause when recorded."""
        numbers = self.candidates[kind]
        if kind is not Kind.UNRECORDED:
            return numbers
        diseases = {self.records.key(term.cause)[0] for term in terms if term.cause.kind is Kind.DISEASE}
        drugs = self.series.pieces[kind].keys[numbers, 1].tolist()
        return numbers[np.array([bool(self.records.indications[drug] & diseases) for drug in drugs], bool)]

    def promises(self, expectation: Expectation, candidates: Mapping[Kind, Ints]) -> dict[Term, float]:
        promises: dict[Term, float] = {}
        for kind, numbers in candidates.items():
            if len(numbers):
                promises |= self.best_terms(kind, numbers, expectation.tallies(kind, numbers), as_rival=True)
        return {term: gain for term, gain in promises.items() if gain > PROMISE}

    def extended(self, model: Fit, proposals: Mapping[Term, float], cost_share: float = 1.0) -> Fit:
        """Refit with the best proposals, then drop the terms that do not earn their cost."""
        chosen = sorted(proposals, key=lambda term: (-round(proposals[term], 6), term))[:MAX_PROPOSALS]
        grown = self.refit(dict.fromkeys(chosen, Size()) | model.sizes)
        return self._pruned(grown, lambda term: cost_share * self._cost(term))

    def _pruned(self, model: Fit, cost: Callable[[Term], float]) -> Fit:
        """Drop weak terms in batches, halving a batch whose refit shows that it was needed."""
        needed: set[Term] = set()
        while weak := model.weak_terms(lambda term: -np.inf if term in needed else cost(term)):
            while True:
                smaller = self.refit({term: size for term, size in model.sizes.items() if term not in weak})
                used = [term for term in weak if any(model.sizes[term])]
                if not used or model.log_likelihood - smaller.log_likelihood <= sum(map(cost, used)):
                    model = smaller
                    break
                if len(used) == 1:
                    needed.update(used)
                    break
                weak = weak[: weak.index(used[len(used) // 2])]
        return model
