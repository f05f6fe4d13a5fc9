import pytest

from omop_adapter.database import Name
from omop_adapter.installation import install
from sequela.report.queries import episode_causes
from tests.scored_cases import CASE, RUN, SIGNAL, add_results, score

OTHER_DRUG = {"drug_concept_id": 78, "drug_name": "Quellex"}


def test_episodes_are_shared_among_signals_other_drugs_disease_and_the_rest(db):
    install(db, create_cdm=True)
    cases = [CASE | {"probability": 0.7}, CASE | OTHER_DRUG | {"probability": 0.2}]
    score(db, cases, [SIGNAL, SIGNAL | OTHER_DRUG | {"is_signal": False}])
    without_drug = {"episode_id": 2, "probability_disease": 0.25, "probability_other": 0.75}
    add_results(db, "adr_episode", [CASE | without_drug])

    (rash,) = episode_causes(db, RUN, Name("results.all_adr_episode"))

    shares = [rash[part] for part in ("episodes", "signals", "other_drugs", "disease", "other")]
    assert shares == pytest.approx([2, 0.7, 0.2, 0.29, 0.81])


def test_an_explanation_gives_no_ratio_for_a_confounded_pair(db):
    install(db, create_cdm=True)
    confounded = SIGNAL | OTHER_DRUG | {"is_signal": False, "inseparable_from": "Gout"}
    score(db, [CASE, CASE | OTHER_DRUG], [SIGNAL | {"rate_ratio_upper": 7803.0}, confounded])

    own, shared = db.fetch("explanation/sentences", run_id=RUN).sort_by("drug_concept_id").to_pylist()

    assert "rate ratio of 4.0 (95% interval 2.5 to over 1,000, calibrated)" in own["explanation"]
    assert "cannot tell this drug from Gout" in shared["explanation"]
    assert "rate ratio" not in shared["explanation"]
