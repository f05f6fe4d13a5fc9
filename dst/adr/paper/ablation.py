"""The paper's ablation: how well is an episode's reaction predicted, with and without the index?"""

from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import precision_recall_fscore_support

from dst.adr.credibility.index import PARTS
from dst.adr.credibility.scoring import prepare_parts
from dst.adr.paper.folds import FOLDS, Fold, rotate, split_patients
from dst.adr.paper.forest import ReactionForests
from omop_adapter.database import Database
from omop_adapter.errors import TooLittleData
from omop_adapter.progress import step
from omop_adapter.schema.results.evaluation import AblationCalibration, AblationConfusion, AblationScore
from omop_adapter.workers import map_on_cores

GUESS = "commonest reaction"
MODELS = {
    "base": (),
    "base + CI": tuple(part for part in PARTS if part != "causal_strength"),
    "base + CI + network": PARTS,
}
MAX_REACTIONS = 30
TEST_EPISODES = 1000


@dataclass(frozen=True)
class Ablation:
    """`scores` has a row per model; `confusion` a row per model, actual and predicted reaction.

    `calibration` has a row per model and tenth of the probability scale.
    """

    scores: pd.DataFrame
    confusion: pd.DataFrame
    calibration: pd.DataFrame

    def matrix(self, model: str) -> pd.DataFrame:
        """One model's confusion matrix, with actual reactions as rows."""
        own = self.confusion[self.confusion["model"] == model]
        return own.pivot_table(index="actual", columns="predicted", values="episodes", aggfunc="sum")

    def store(self, db: Database, run_id: int) -> None:
        """Keep the three tables as a run's, for the dashboard and the report."""
        for model, frame in (
            (AblationScore, self.scores),
            (AblationConfusion, self.confusion),
            (AblationCalibration, self.calibration),
        ):
            rows = pa.Table.from_pylist(frame.assign(run_id=run_id).to_dict("records"), model.arrow_schema())
            db.append(f"results.{model.stored_name()}", rows)


class Trial(NamedTuple):
    """One rotation's rows, and the training folds' episodes by reaction, commonest first."""

    training: pd.DataFrame
    tested: pd.DataFrame
    counts: pd.Series

    @property
    def episodes(self) -> pd.DataFrame:
        """Each tested episode's patient, its actual reaction and the plain guess."""
        episodes = self.tested.groupby("episode_id").agg(
            person_id=("person_id", "first"), actual=("observed_concept_id", "first")
        )
        return episodes.assign(**{GUESS: self.counts.index[0]})


def run_ablation(
    db: Database, seed: int = 0, risk_days: int = 30, lab_links: str | Path | None = None
) -> Ablation:
    """Cross-validate the paper's three models, and a plain guess, on work.candidate. Stores nothing."""
    prepare_parts(db, risk_days, lab_links)
    drug_names = split_patients(db, seed)
    reactions = _reaction_counts(db, list(range(FOLDS))).head(MAX_REACTIONS)
    trials = [_trial(fold, reactions.index) for fold in rotate(db, seed)]
    tasks = list(product(MODELS, trials))
    with step("Growing random forests", total=len(tasks)) as advance:
        forecast = partial(_forecast, drug_names, seed)
        forecasts = pd.concat(map_on_cores(lambda task: forecast(*task), tasks, advance))

    picks = pd.concat(trial.episodes for trial in trials)
    for model, own in forecasts.groupby("model"):
        picks[model] = own.pivot(index="episode_id", columns="reaction_concept_id")["predicted"].idxmax(
            axis=1
        )
    forecasts["occurred"] = forecasts["reaction_concept_id"] == forecasts["episode_id"].map(picks["actual"])
    return Ablation(_scores(picks), _confusion(picks, reactions["reaction_name"]), _calibration(forecasts))


def _reaction_counts(db: Database, folds: list[int]) -> pd.DataFrame:
    return db.fetch("paper/reaction_counts", folds=folds).to_pandas().set_index("reaction_concept_id")


def _trial(fold: Fold, reactions: pd.Index) -> Trial:
    training = fold.training_rows()
    tested = fold.rows(
        "paper/every_question", fold=fold.scored, reactions=reactions.tolist(), episodes=TEST_EPISODES
    )
    counts = _reaction_counts(fold.db, fold.training_folds)["episodes"]
    return Trial(training[training["reaction_concept_id"].isin(reactions)], tested, counts)


def _forecast(drug_names: list[str], seed: int, model: str, trial: Trial) -> pd.DataFrame:
    """The probability that one model gives to each tested episode and reaction."""
    training, tested, counts = trial
    forests = ReactionForests(training, drug_names, seed, MODELS[model])
    if len(forests.forests) < 2 or tested.empty:
        raise TooLittleData("The ablation needs at least two reactions, each in some 60 patients on drugs.")
    # The forests learned on even classes; Bayes' rule brings back how common each reaction is.
    even = forests.predict(tested)
    prior_odds = tested["reaction_concept_id"].map(counts / (counts.sum() - counts))
    probability = even * prior_odds / (even * prior_odds + 1 - even)
    by_reaction = probability.groupby([tested["episode_id"], tested["reaction_concept_id"]]).mean()
    return by_reaction.dropna().reset_index(name="predicted").assign(model=model)


def _calibration(forecasts: pd.DataFrame) -> pd.DataFrame:
    tenth = (10 * forecasts["predicted"]).astype(int).clip(upper=9)
    return (
        forecasts.assign(tenth=tenth)
        .groupby(["model", "tenth"], as_index=False)
        .agg(predictions=("occurred", "size"), predicted=("predicted", "mean"), observed=("occurred", "mean"))
    )


def _scores(predictions: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for model in (GUESS, *MODELS):
        right = predictions[model] == predictions["actual"]
        # A patient's episodes are not independent, so the standard error is clustered by patient.
        by_patient = (right - right.mean()).groupby(predictions["person_id"]).sum()
        precision, recall, f1, _ = precision_recall_fscore_support(
            predictions["actual"], predictions[model], average="macro", zero_division=0
        )
        rows.append(
            {
                "model": model,
                "episodes": len(right),
                "accuracy": right.mean(),
                "accuracy_se": np.linalg.norm(by_patient) / len(right),
                "precision": precision,
                "recall": recall,
                "f1": f1,
            }
        )
    return pd.DataFrame(rows)


def _confusion(predictions: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    picks = predictions.melt("actual", list(MODELS), var_name="model", value_name="predicted")
    cells = pd.MultiIndex.from_product(
        [MODELS, names.index, names.index], names=["model", "actual", "predicted"]
    )
    counts = picks.value_counts(list(cells.names)).reindex(cells, fill_value=0).reset_index(name="episodes")
    return counts.assign(actual=counts["actual"].map(names), predicted=counts["predicted"].map(names))
