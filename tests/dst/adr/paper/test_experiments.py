import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dst.adr.credibility.scoring import prepare_parts
from dst.adr.paper import heart_experiment, run_ablation
from dst.adr.paper.ablation import GUESS, MODELS
from dst.adr.paper.folds import rotate, split_patients
from omop_adapter.errors import InputError, TooLittleData
from tests.dst.adr.credibility.planted import RISK_DAYS, frame, plant

pytestmark = pytest.mark.slow


def test_real_causes_beat_a_guess_and_the_index_adds_what_only_it_knows(duck):
    plant(duck)
    ablation = run_ablation(duck, risk_days=RISK_DAYS)
    accuracy = ablation.scores.set_index("model")["accuracy"]

    assert accuracy[GUESS] + 0.2 < accuracy["base"] < accuracy["base + CI"]
    for model in MODELS:
        matrix = ablation.matrix(model).to_numpy()
        assert matrix.sum() == frame(duck, "work.candidate")["episode_id"].nunique()
        assert matrix.trace() / matrix.sum() == pytest.approx(accuracy[model])

    # Each episode is asked about all three reactions, and is exactly one of them.
    ablation.store(duck, run_id=1)
    stored = frame(duck, "results.all_ablation_calibration")
    assert np.average(stored["observed"], weights=stored["predictions"]) == pytest.approx(1 / 3)
    assert (stored["predicted"] * 10).between(stored["tenth"], stored["tenth"] + 1).all()
    assert len(frame(duck, "results.all_ablation_confusion")) == len(MODELS) * 3 * 3


def test_shuffled_symptoms_score_at_chance(duck):
    plant(duck, shuffled=True)
    scores = run_ablation(duck, risk_days=RISK_DAYS).scores.set_index("model").loc[list(MODELS)]
    assert scores["recall"].tolist() == pytest.approx([1 / 3] * 3, abs=3 * scores["accuracy_se"].max())


def test_a_folds_own_reactions_reach_neither_its_features_nor_its_forests(duck):
    reactions = plant(duck)

    def first_rotation():
        prepare_parts(duck, RISK_DAYS, None)
        split_patients(duck, seed=0)
        fold = next(rotate(duck, seed=0))
        tested = fold.rows("paper/every_question", fold=0, reactions=reactions, episodes=1000)
        return fold.training_rows(), tested.drop(columns="observed_concept_id")

    training, tested = first_rotation()
    scored = frame(duck, "work.patient_fold").query("fold == 0")["person_id"]
    for name in ("work.reaction_episode", "work.candidate"):
        rows = frame(duck, name)
        rows.loc[rows["person_id"].isin(scored), "reaction_concept_id"] = reactions[0]
        duck.upload(name, pa.table(rows))

    assert tested["causal_strength"].any()
    assert not training["person_id"].isin(scored).any()
    for before, after in zip((training, tested), first_rotation(), strict=True):
        pd.testing.assert_frame_equal(before, after)


def test_too_few_patients_for_the_ablation(db):
    plant(db, patients=10)
    with pytest.raises(TooLittleData, match="at least two reactions"):
        run_ablation(db)


def test_cleveland_reaches_the_papers_figures(shared_data):
    scores = heart_experiment(shared_data / "tab-heart-disease" / "processed.cleveland.data", repeats=1)
    assert scores["accuracy"].between(0.76, 0.9).all()
    assert scores["f1"].iloc[0] > 0.78


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected no header"),
        ("1,2,3\n", "found 3 columns"),
        ("1," * 13 + "0\n\n" + "x," * 13 + "0\n", "line 3"),
        ("1," * 13 + "?\n", "line 1"),
        (("1," * 13 + "0\n") * 20, "at least 5 patients"),
    ],
)
def test_a_bad_heart_file_is_explained(tmp_path, text, message):
    path = tmp_path / "heart.data"
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        heart_experiment(path)
