"""The order of the steps that score reactions."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from dst.adr.baselines import fit_baselines
from dst.adr.candidates import CandidateSettings, build_candidates, pair_cases
from dst.adr.credibility import score_credibility
from dst.adr.knowledge import load_knowledge, reactions_named
from dst.adr.live.lookups import store_lookups
from dst.adr.sampling import sample_cases
from dst.adr.settings import AdrSettings
from omop_adapter.database import Database
from omop_adapter.database.memory import megabytes_for
from omop_adapter.errors import TooLittleData
from omop_adapter.progress import step
from omop_adapter.terms.lookup import Reference

if TYPE_CHECKING:
    from dst.adr.paper import Ablation


def score_reactions(db: Database, run_id: int, settings: AdrSettings | None = None) -> dict[str, int]:
    """Fill the adr tables from the dated events, and return the counts of candidates.

    Raises `TooLittleData` if there is nothing to learn from.
    """
    with db.memory_limited(megabytes_for(db.count("work.event"), read_often=True)):
        return _score(db, run_id, settings or AdrSettings())


def _score(db: Database, run_id: int, settings: AdrSettings) -> dict[str, int]:
    counts = prepare_candidates(db, settings, run_id)
    if not db.count("work.reaction_episode"):
        raise TooLittleData("No record is on the list of reactions.")
    if not db.count("work.treatment"):
        raise TooLittleData("There are no drug exposures.")
    episodes = sample_cases(db, settings.fit_patients)
    if settings.method == "paper":
        _score_as_published(db, run_id, settings)
    else:
        _score_competing_causes(db, run_id, settings, episodes)
    if settings.baselines:
        fit_baselines(db, run_id, matched_windows=settings.matched_baseline, episodes=episodes)
    return counts


def evaluate_paper(db: Database, settings: AdrSettings) -> Ablation:
    """The paper's ablation on the dated events. Stores nothing."""
    from dst.adr.paper import run_ablation

    prepare_candidates(db, settings)
    pair_cases(db, settings.risk_days)
    return run_ablation(db, settings.seed, settings.risk_days, settings.lab_links)


def prepare_candidates(db: Database, settings: AdrSettings, run_id: int | None = None) -> dict[str, int]:
    """Build episodes, treatments and diagnoses from the dated events, and match outside knowledge to them."""
    named = reactions_named(settings.leaflets, settings.controls)
    counts = build_candidates(db, candidate_settings(settings, named))
    load_knowledge(db, settings.leaflets, settings.controls, run_id=run_id)
    return counts


def candidate_settings(settings: AdrSettings, named: Collection[Reference]) -> CandidateSettings:
    """`named` are the reactions that the leaflets and controls give outright."""
    return CandidateSettings(
        reactions=settings.reactions,
        auxiliaries=settings.auxiliaries,
        lab_kinds=settings.lab_kinds,
        lab_thresholds=settings.lab_thresholds,
        screen_everything=settings.screen_everything,
        extra_reactions=named,
        drugs_from_notes=settings.drugs_from_notes,
    )


def _score_as_published(db: Database, run_id: int, settings: AdrSettings) -> None:
    from dst.adr.paper import Reliabilities, score_paper

    reliabilities = Reliabilities(settings.forest_reliability, settings.leaflet_reliability)
    pair_cases(db, settings.risk_days)
    score_credibility(db, run_id, settings.seed, settings.risk_days, settings.lab_links)
    score_paper(db, run_id, settings.seed, reliabilities)


def _score_competing_causes(db: Database, run_id: int, settings: AdrSettings, episodes: str) -> None:
    from dst.adr.cases.attribution import attribute_episodes, store_cases
    from dst.adr.fitting import fit_model

    fit_model(db, run_id, settings, episodes)
    with step("Scoring cases"):
        attribute_episodes(db, run_id, settings.risk_days)
    score_credibility(db, run_id, settings.seed, settings.risk_days, settings.lab_links)
    db.insert("results.all_adr_signal", "adr/signals/signal_rows", run_id=run_id)
    db.insert("results.all_adr_evidence", "adr/signals/evidence_rows", run_id=run_id)
    db.insert("results.all_adr_interaction", "adr/signals/interaction_rows", run_id=run_id)
    store_cases(db, run_id)
    # No server runs on a cluster.
    if not db.engine.is_distributed:
        store_lookups(db, run_id, reactions_named(settings.leaflets, settings.controls))
