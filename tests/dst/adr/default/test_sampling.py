from collections import Counter

import pyarrow as pa

from dst.adr.baselines import fit_baselines
from dst.adr.sampling import sample_cases
from omop_adapter.database import Name
from tests.dst.adr.default.planted import IDS, Hospital, score
from tests.support import rows_of

COMMON, RARE = 1, 2


def test_a_rare_reaction_keeps_every_patient_and_a_patient_every_episode(db):
    episodes = [(COMMON, person) for person in range(100)] * 2 + [
        (RARE, person) for person in range(200, 205)
    ]
    reactions, persons = zip(*episodes, strict=True)
    db.upload("work.given", pa.table({"reaction_concept_id": reactions, "person_id": persons}))
    assert not sample_cases(db, "work.given", most_patients=105)

    assert sample_cases(db, "work.given", most_patients=30)
    kept = Counter(rows_of(db, "work.sampled_episode"))
    assert Counter((reaction, times) for (reaction, _), times in kept.items()) == {
        (COMMON, 2): 25,
        (RARE, 1): 5,
    }


def test_a_sampled_fit_finds_a_planted_cause_and_scores_every_episode(duck):
    Hospital(1500).load(duck)
    results = score(duck, fit_patients=500)
    assert 400 < duck.scalar("adr/count_patients", episodes=Name("work.fitted_episode")) <= 500
    assert ("adder", "Rash") in results.flagged
    assert len(results.episodes) == duck.count("work.reaction_episode")

    fit_baselines(duck, run_id=1, most_patients=500)
    assert len(set(rows_of(duck, "work.baseline_period", "person_id"))) <= 500
    estimates = rows_of(duck, "results.all_adr_baseline", "method drug_concept_id reaction_concept_id")
    assert ("sccs", IDS["adder"], IDS["Rash"]) in estimates
