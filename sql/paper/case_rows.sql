-- The rows of adr_case.
SELECT
    :run_id AS run_id,
    episode_id,
    candidate.person_id,
    candidate.event_date,
    candidate.reaction_concept_id,
    reaction.name AS reaction_name,
    drug_concept_id,
    drug.name AS drug_name,
    candidate.drug_exposure_id,
    candidate.exposure_start_date,
    candidate.exposure_end_date,
    rival.belief,
    rival.plausibility,
    rival.probability,
    scored.credibility,
    scored.causal_strength,
    scored.correlation,
    scored.effect_size,
    scored.temporal,
    scored.lab_concept_id,
    scored.lab_slope
FROM work.candidate AS candidate
JOIN work.rival_drug AS rival USING (episode_id, drug_concept_id)
JOIN work.credibility AS scored USING (episode_id, drug_concept_id)
LEFT JOIN work.concept AS drug ON drug.concept_id = candidate.drug_concept_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = candidate.reaction_concept_id
