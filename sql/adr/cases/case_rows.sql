-- Rows of adr_case.
SELECT
    :run_id AS run_id, c.episode_id, c.person_id, c.event_date, c.reaction_concept_id,
    reaction.name AS reaction_name, c.drug_concept_id, drug.name AS drug_name, c.drug_exposure_id,
    c.exposure_start_date, c.exposure_end_date, rounded(c.belief, 6) AS belief,
    rounded(c.plausibility, 6) AS plausibility, rounded(c.probability, 6) AS probability,
    r.credibility, r.causal_strength, r.correlation, r.effect_size, r.temporal, r.lab_concept_id, r.lab_slope
FROM work.case_share AS c
JOIN work.concept AS reaction ON reaction.concept_id = c.reaction_concept_id
JOIN work.concept AS drug ON drug.concept_id = c.drug_concept_id
LEFT JOIN work.credibility AS r ON r.episode_id = c.episode_id AND r.drug_concept_id = c.drug_concept_id
