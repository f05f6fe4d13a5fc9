-- Every case of one episode, the likeliest first, with the episode's other causes and the Naranjo answers.
SELECT
    scored.*,
    episode.precision, episode.source_table, episode.source_id, episode.probability_disease,
    episode.probability_other, episode.disease_concept_id, episode.disease_name,
    (
        SELECT min(measurement_concept_id) FROM cdm.measurement
        WHERE person_id = episode.person_id AND measurement_id = episode.source_id
            AND episode.source_table = 'measurement'
    ) AS source_test_id,
    coalesce(pair.is_signal, FALSE) AS is_signal, coalesce(pair.listed, FALSE) AS listed,
    worded.explanation, worded.naranjo_score, worded.naranjo_band,
    assessed.naranjo_unknown, assessed.lab_name, assessed.end_inferred, assessed.earlier_reports,
    assessed.onset_after_drug, assessed.better_on_withdrawal, assessed.back_on_rechallenge, assessed.other_causes,
    assessed.similar_before, assessed.objective_evidence
FROM results.all_adr_case AS scored
JOIN results.all_adr_episode AS episode ON episode.run_id = :run_id AND episode.episode_id = :episode_id
LEFT JOIN results.all_adr_signal AS pair
    ON pair.run_id = :run_id AND pair.drug_concept_id = scored.drug_concept_id
    AND pair.reaction_concept_id = scored.reaction_concept_id
LEFT JOIN results.all_adr_assessment AS assessed
    ON assessed.run_id = :run_id AND assessed.episode_id = :episode_id
    AND assessed.drug_concept_id = scored.drug_concept_id
LEFT JOIN :explanations AS worded ON worded.episode_id = :episode_id AND worded.drug_concept_id = scored.drug_concept_id
WHERE scored.run_id = :run_id AND scored.episode_id = :episode_id
ORDER BY rounded(scored.probability, 6) DESC, scored.drug_concept_id
