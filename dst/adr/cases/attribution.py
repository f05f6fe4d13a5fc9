"""Shares each episode among its possible causes by a stored model. Nothing is learned here."""

import numpy as np
import pyarrow as pa

from dst import Mass
from dst.adr.candidates import pair_cases
from dst.adr.causes.onsets import recall_onsets
from dst.adr.evidence import FRAME, Opinions, binary_mass, combine
from omop_adapter.database import Database, Name
from omop_adapter.errors import InputError

# A drug outside its onset window is still listed with an episode if it is this probable a cause.
LEAST_LISTED_PROBABILITY = 0.005


def reattribute_episodes(db: Database, run_id: int) -> None:
    """Like `attribute_episodes`, with the onsets and pairs of a finished run."""
    risk_days = db.scalar("adr/cases/stored_risk_days", run_id=run_id)
    if risk_days is None:
        raise InputError(f"Run {run_id} has no stored model. Score reactions with the default method first.")
    recall_onsets(db, run_id)
    db.materialize("work.pair", "adr/cases/stored_pairs", run_id=run_id)
    attribute_episodes(db, run_id, risk_days)


def attribute_episodes(db: Database, run_id: int, risk_days: int) -> None:
    """Make work.episode_rate and work.case_share from work.onset, work.pair and work.opinion.

    Only the cases that are worth listing stay in work.candidate.
    """
    pair_cases(db, risk_days)
    (reach,) = db.fetch("adr/cases/model_reach", run_id=run_id).to_pylist()
    db.materialize("work.episode_onset", "adr/cases/episode_onsets", run_id=run_id, **reach)
    db.materialize("work.cause_rate", "adr/cases/cause_rates", run_id=run_id)
    db.drop("work.episode_onset")
    db.materialize("work.episode_rate", "adr/cases/episode_rates")
    db.materialize("work.case_share", "adr/cases/case_shares", least_probability=LEAST_LISTED_PROBABILITY)
    db.drop("work.cause_rate")
    _apply_opinions(db)
    db.materialize("work.candidate", "adr/cases/listed_candidates")


def store_cases(db: Database, run_id: int) -> None:
    """Fill adr_episode and adr_case, once the cases have their shares and their credibility."""
    db.insert("results.all_adr_episode", "adr/cases/episode_rows", run_id=run_id)
    db.insert("results.all_adr_case", "adr/cases/case_rows", run_id=run_id)


def _apply_opinions(db: Database) -> None:
    """Fold experts' opinions on single cases into their episodes' shares."""
    stated = db.fetch("adr/cases/case_opinions")
    if not len(stated):
        return
    keys = np.column_stack([stated["episode_id"].to_numpy(), stated["drug_concept_id"].to_numpy()])
    _, first, rows = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    cases = stated.take(first)
    belief, probability, plausibility = (
        cases[name].to_numpy() for name in ("belief", "probability", "plausibility")
    )
    verdict = combine(
        binary_mass(belief, 1 - plausibility), Opinions.read(stated, rows), Mass.vacuous(FRAME), probability
    )
    judged = cases.select(["episode_id", "drug_concept_id"]).to_pydict() | verdict._asdict()
    db.upload("work.judged_case", pa.table(judged))
    db.materialize("work.judged_episode", "adr/cases/judged_episodes")
    db.materialize("work.revised", "adr/cases/judged_case_shares")
    db.materialize("work.case_share", "adr/cases/copy", rows=Name("work.revised"))
