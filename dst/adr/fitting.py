"""Learns from all patients' records which drugs cause which reactions, and stores the model."""

import pyarrow as pa
from threadpoolctl import threadpool_limits

from dst.adr.causes.findings import examine
from dst.adr.causes.onsets import learn_onsets
from dst.adr.causes.records import Records
from dst.adr.model_rows import model_rows
from dst.adr.sampling import IDLE_DATABASE_MEGABYTES
from dst.adr.settings import AdrSettings
from dst.adr.signals.inference import Inference, infer
from dst.adr.signals.interactions import weigh_interactions
from dst.adr.signals.pairs import Pairs
from dst.adr.signals.staging import read_knowledge, stage_signals
from dst.adr.synthesis.storing import store_evidence
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData
from omop_adapter.progress import step
from omop_adapter.workers import map_on_cores


# The matrices are too small to gain from threads, whose number would also change the last digits.
@threadpool_limits.wrap(limits=1, user_api="blas")
def fit_model(db: Database, run_id: int, settings: AdrSettings, episodes: str) -> None:
    """From a table of episodes, fill adr_model, adr_indication and adr_fit, and stage the signals."""
    learn_onsets(db, episodes)
    with db.memory_limited(IDLE_DATABASE_MEGABYTES):
        _fit_records(db, run_id, settings, Records(db, settings.risk_days))


def _fit_records(db: Database, run_id: int, settings: AdrSettings, records: Records) -> None:
    with step("Fitting competing causes", total=len(records.reaction_ids)) as advance:
        reaction_ids = records.reaction_ids.tolist()
        findings = map_on_cores(lambda each: examine(records, records.reaction(each)), reaction_ids, advance)
    pairs = Pairs.gather(records, findings)
    if not len(pairs):
        raise TooLittleData("No reaction episode falls near a drug exposure.")

    with step("Weighing the evidence"):
        knowledge = read_knowledge(db, pairs)
        inference = infer(pairs, knowledge)
        rate = settings.false_discovery_rate
        verdict = stage_signals(db, records, findings, pairs, knowledge, inference, rate)
        interactions = weigh_interactions(records, findings, inference.null, rate)
        db.upload("work.interaction", interactions)
        store_evidence(db, run_id, settings, pairs, knowledge, inference)

    terms = model_rows(records, findings, pairs, inference, verdict, interactions)
    db.append("results.all_adr_model", terms.append_column("run_id", pa.repeat(run_id, len(terms))))
    db.insert("results.all_adr_indication", "adr/causes/indication_rows", run_id=run_id)
    db.insert("results.all_adr_recoded_disease", "adr/causes/recoded_disease_rows", run_id=run_id)
    _store_summary(db, run_id, settings, records, inference)


def _store_summary(
    db: Database, run_id: int, settings: AdrSettings, records: Records, inference: Inference
) -> None:
    summary = {
        "run_id": run_id,
        "episodes": db.count("work.reaction_episode"),
        "episodes_fitted": records.episodes,
        "risk_days": settings.risk_days,
        "prior": round(inference.priors.overall, 6),
        "prior_listed": round(inference.priors.listed, 6),
        "prior_unlisted": round(inference.priors.unlisted, 6),
        "controls": inference.controls,
        "calibrated": inference.calibrated,
        "null_mean": round(inference.null.mean, 6),
        "null_sd": round(inference.null.sd, 6),
    }
    db.append("results.all_adr_fit", pa.Table.from_pylist([summary]))
