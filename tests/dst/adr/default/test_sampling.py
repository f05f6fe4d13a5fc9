from collections import Counter

import pyarrow as pa
import pytest

from dst.adr.baselines import fit_baselines
from dst.adr.causes.onsets import learn_onsets
from dst.adr.sampling import FIT_PATIENTS, sample_cases
from tests.dst.adr.default.planted import IDS, Hospital, score
from tests.support import rows_of

COMMON, RARE = 1, 2
USUAL_DRUG, RARE_DRUG = 11, 12


def upload(db, episodes, takers):
    reactions, persons = zip(*episodes, strict=True)
    db.upload("work.reaction_episode", pa.table({"reaction_concept_id": reactions, "person_id": persons}))
    drugs, persons = zip(*takers, strict=True)
    db.upload("work.treatment", pa.table({"ingredient_id": drugs, "person_id": persons}))


def test_a_rare_reaction_keeps_every_patient_and_a_patient_every_episode(db):
    episodes = [(COMMON, person) for person in range(100)] * 2 + [(RARE, each) for each in range(200, 205)]
    upload(db, episodes, [(USUAL_DRUG, person) for _, person in episodes])
    assert db.count(sample_cases(db, most_patients=105)) == len(episodes)

    kept = Counter(rows_of(db, sample_cases(db, most_patients=30)))
    assert Counter((reaction, times) for (reaction, _), times in kept.items()) == {
        (COMMON, 2): 25,
        (RARE, 1): 5,
    }


def test_a_very_common_reaction_is_sampled_but_keeps_every_taker_of_a_rare_drug(db):
    everyone, takers = range(40_000), set(range(0, 40_000, 100))
    taken = [(USUAL_DRUG, person) for person in everyone] + [(RARE_DRUG, person) for person in takers]
    upload(db, [(COMMON, person) for person in everyone], taken)
    kept = {person for _, person in rows_of(db, sample_cases(db, FIT_PATIENTS))}
    assert takers <= kept
    assert 25_000 <= len(kept) <= 25_000 + len(takers)


@pytest.mark.slow
def test_sampling_does_not_change_what_is_known_of_a_drugs_first_day(duck):
    Hospital(600).load(duck)
    score(duck, fit_patients=100)
    sampled = duck.fetch("adr/causes/around_starts", days=3, soon=14)
    learn_onsets(duck, sample_cases(duck, FIT_PATIENTS))
    assert sampled.num_rows
    assert sampled.equals(duck.fetch("adr/causes/around_starts", days=3, soon=14))


@pytest.mark.slow
def test_a_sampled_fit_finds_a_planted_cause_and_scores_every_episode(duck):
    Hospital(1500).load(duck)
    results = score(duck, fit_patients=500)
    assert 400 < len(set(rows_of(duck, "work.fitted_episode", "person_id"))) <= 500
    assert ("adder", "Rash") in results.flagged
    assert len(results.episodes) == duck.count("work.reaction_episode")

    fit_baselines(duck, run_id=1, episodes=sample_cases(duck, 500))
    assert len(set(rows_of(duck, "work.baseline_period", "person_id"))) <= 500
    estimates = rows_of(duck, "results.all_adr_baseline", "method drug_concept_id reaction_concept_id")
    assert ("sccs", IDS["adder"], IDS["Rash"]) in estimates
