"""The paper's method, from scored candidates to the result tables."""

import pyarrow as pa

from dst.adr.paper.explanations import explain, store_explanations
from dst.adr.paper.folds import rotate, split_patients
from dst.adr.paper.forest import ReactionForests
from dst.adr.paper.fusion import Reliabilities, fuse
from omop_adapter.database import Database, Name

FOREST_CASE = pa.schema(
    {"episode_id": pa.int64(), "drug_concept_id": pa.int64(), "forest_probability": pa.float64()}
)


def score_paper(db: Database, run_id: int, seed: int = 0, reliabilities: Reliabilities | None = None) -> None:
    """Fill adr_signal, adr_episode, adr_case, adr_evidence and the SHAP tables.

    Call it after `load_knowledge` and `score_credibility`.
    """
    # Taken now, from all patients: the rotations below replace the network.
    db.materialize("work.episode_disease", "credibility/rival_diseases", cases=Name("work.reaction_episode"))
    _run_forests(db, run_id, seed)
    fuse(db, reliabilities or Reliabilities())
    db.insert("results.all_adr_signal", "paper/signal_rows", run_id=run_id)
    db.insert("results.all_adr_evidence", "paper/evidence_rows", run_id=run_id)
    db.insert("results.all_adr_episode", "paper/episode_rows", run_id=run_id)
    db.insert("results.all_adr_case", "paper/case_rows", run_id=run_id)


def _run_forests(db: Database, run_id: int, seed: int) -> None:
    """Make work.forest_case, each case scored by forests that never saw its patient, and explain some."""
    drug_names = split_patients(db, seed)
    db.upload("work.forest_case", FOREST_CASE.empty_table())
    explanations = []
    for fold in rotate(db, seed):
        forests = ReactionForests(fold.training_rows(), drug_names, seed)
        cases = fold.rows("paper/own_questions", fold=fold.scored)
        cases["forest_probability"] = forests.predict(cases)
        db.append("work.forest_case", pa.Table.from_pandas(cases, FOREST_CASE, preserve_index=False))
        explanations += explain(forests, cases)
    db.analyze("work.forest_case")
    store_explanations(db, run_id, explanations)
