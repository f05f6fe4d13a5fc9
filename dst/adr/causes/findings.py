"""What one reaction's fit says of each drug, reduced to what the later steps need."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from dst.adr.arrays import Flags, Floats, Ints
from dst.adr.causes.likelihood import Fit, Size
from dst.adr.causes.records import INSEPARABLE_OVERLAP, Reaction, Records
from dst.adr.causes.rivals import settle, structural_log_odds
from dst.adr.causes.same_day import TREATMENT
from dst.adr.causes.search import Search
from dst.adr.causes.series import Term
from dst.adr.causes.tallies import TINY, Expectation, Tallies
from dst.adr.causes.timeline import Cause, Kind
from dst.adr.causes.windows import BEFORE_EDGES

LEAST_EXPECTED = 0.5


class Interaction(NamedTuple):
    cause: Cause
    tally: Tallies
    margin: float
    sizes: dict[Term, Size]
    patients_harmed: float


@dataclass
class DrugFindings:
    """Arrays with a row for each drug and reaction."""

    tallies: Tallies
    """Each drug's tallies under the fit without that drug."""
    observed_before: Floats
    expected_before: Floats
    """Episodes in each span before the first dose, and those that the whole fit predicts there."""
    first_day_log_odds: Floats
    is_remedy: Flags
    margin: Floats
    """For a drug in the fit, the log likelihood that it adds once the others have adjusted; else NaN."""
    weight: Floats
    """How much its evidence counts, given its companions and the bunching of its episodes in patients."""
    share: Floats
    """The chance that an excess in the drug's windows is its own, not a rival's."""
    ceiling: Floats
    """The most that chance can be, if the drug is tied to a disease."""
    frailty_ratio: Floats
    """How much frailer its patients seem without the drug than with it: the factor in its tallies."""
    recurrence: Floats
    """How many times more often the drug's episodes are recorded than the rest, if they are."""
    patients_harmed: Floats
    """For a drug in the fit, the number of patients whose episodes it explains; else infinite."""


@dataclass
class Findings(DrugFindings):
    """One reaction's. The rows follow `drugs`."""

    reaction_id: int
    drugs: Ints
    rivals: dict[int, set[Cause]] = field(default_factory=dict)
    background: dict[Term, tuple[Size, float]] = field(default_factory=dict)
    """Terms that are not drugs, each with its size and its share."""
    interactions: list[Interaction] = field(default_factory=list)


def examine(records: Records, reaction: Reaction) -> Findings:
    """Fit one reaction, and weigh each drug against the other causes."""
    search = Search(records, reaction)
    expectation = search.select()
    best, contests = settle(search, expectation.fit)
    if best is not expectation.fit:
        expectation = Expectation(best)
    findings = _all_drugs(records, reaction, expectation)
    for cause, contest in contests.items():
        for place, explanation in enumerate(contest.explanations):
            share, rivals = contest.shares[place], contest.inseparable_from(place)
            for member in explanation.causes:
                if member == cause:
                    _enter_cause(findings, search, expectation, member, contest.margin, share, rivals)
                elif member not in best.causes:
                    model = explanation.fit()
                    margin = model.log_likelihood - search.drop(model, member).log_likelihood
                    _enter_cause(findings, search, Expectation(model), member, margin, share, rivals)
    _inherit_ties(findings)
    _set_aside_shared_days(findings, records, best)
    return findings


def _set_aside_shared_days(findings: Findings, records: Records, best: Fit) -> None:
    """Where a disease causes the reaction but may not claim its own day, nor may a drug started for it."""
    diseases = (cause for cause in best.causes if cause.kind is Kind.DISEASE)
    barred = {records.key(each) for each in diseases if records.follows_episodes[each.number]}
    first_records = {concept_id for concept_id, repeated in barred if not repeated}
    for row, drug_id in enumerate(records.drug_ids[findings.drugs].tolist()):
        if records.indications[drug_id] & first_records:
            findings.first_day_log_odds[row] = TREATMENT


def _inherit_ties(findings: Findings) -> None:
    """A drug that cannot be told from another cannot be told from that one's disease either."""
    for drug, rivals in findings.rivals.items():
        for rival in [each for each in rivals if each.kind is Kind.DRUG]:
            own, other = np.searchsorted(findings.drugs, [drug, rival.number])
            if findings.ceiling[other] < findings.ceiling[own]:
                findings.ceiling[own] = findings.ceiling[other]
                rivals.update(each for each in findings.rivals[rival.number] if each.kind is Kind.DISEASE)


def _all_drugs(records: Records, reaction: Reaction, expectation: Expectation) -> Findings:
    """Findings as they stand for the drugs that are not in the fit."""
    pieces = reaction.series.pieces[Kind.DRUG]
    seen = np.flatnonzero(pieces.episodes_of_patients)
    tallies = expectation.tallies(Kind.DRUG, seen)
    informative = (pieces.episodes[seen] > 0) | (tallies.expected.sum(axis=1) >= LEAST_EXPECTED)
    drugs = seen[informative]
    before = np.column_stack([pieces.shapes.grid.box(first, 0) for first in BEFORE_EDGES])
    findings = Findings(
        reaction_id=reaction.concept_id,
        drugs=drugs,
        tallies=tallies[informative],
        observed_before=tallies.observed[informative] @ before,
        expected_before=tallies.expected[informative] @ before,
        first_day_log_odds=reaction.first_day_log_odds[drugs],
        is_remedy=reaction.is_remedy[drugs],
        margin=np.full(len(drugs), np.nan),
        weight=np.ones(len(drugs)),
        share=np.zeros(len(drugs)),
        ceiling=np.ones(len(drugs)),
        frailty_ratio=np.ones(len(drugs)),
        recurrence=np.ones(len(drugs)),
        patients_harmed=np.full(len(drugs), np.inf),
    )
    # A cause in the fit has already taken up part of what its companions could have explained.
    for cause in expectation.fit.causes:
        for companion, (_, overlap) in records.companions[cause].items():
            rows = (drugs == companion.number) & (companion.kind is Kind.DRUG)
            findings.weight[rows] = np.minimum(findings.weight[rows], 1 - overlap)
            if overlap >= INSEPARABLE_OVERLAP and rows.any():
                findings.rivals.setdefault(companion.number, set()).add(cause)
    return findings


def _enter_cause(
    findings: Findings,
    search: Search,
    expectation: Expectation,
    cause: Cause,
    margin: float,
    share: float,
    rivals: set[Cause],
) -> None:
    """Enter a cause that is in a fit, which it improves by `margin`."""
    sizes = expectation.fit.sizes_of(cause)
    if not cause.kind.is_drug:
        findings.background |= {term: (size, share) for term, size in sizes.items()}
        return
    dispersion, attributed = _clustering(expectation.fit, cause)
    by_patient = np.bincount(search.series.person, attributed)
    patients_harmed = by_patient.sum() ** 2 / max((by_patient**2).sum(), TINY)
    tally = expectation.without(cause)
    if cause.kind is Kind.INTERACTION:
        findings.interactions.append(Interaction(cause, tally, margin / dispersion, sizes, patients_harmed))
        return
    row = np.searchsorted(findings.drugs, cause.number)
    if share > findings.share[row]:
        findings.tallies.put(int(row), tally)
        findings.margin[row], findings.weight[row] = max(margin, 0.0), 1 / dispersion
        findings.share[row], findings.frailty_ratio[row] = share, expectation.frailty_ratio_without(cause)
        own, rest = (
            np.average(search.reaction.recorded_days, weights=each + TINY)
            for each in (attributed, 1 - attributed)
        )
        findings.patients_harmed[row], findings.recurrence[row] = patients_harmed, max(own / rest, 1.0)
        findings.ceiling[row] = expit(structural_log_odds(search, expectation.fit, cause))
        findings.rivals.setdefault(cause.number, set()).update(rivals, search.records.tied_to(cause))


def _clustering(model: Fit, cause: Cause) -> tuple[float, Floats]:
    """How far a cause's episodes bunch in patients beyond chance, and its share of each episode."""
    design, series = model.design, model.design.series
    rest = model.zeroed(model.sizes_of(cause))
    scores = (model.parameters - rest) @ design.scores(model.parameters, model.rates)
    dispersion = (np.bincount(series.person, scores) ** 2).sum() / max((scores**2).sum(), TINY)
    return max(float(dispersion), 1.0), 1 - design.rates(rest).at_episodes / model.rates.at_episodes
