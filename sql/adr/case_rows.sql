-- Rows of adr_case: the scored :cases, with their credibility.
SELECT
    c.run_id, c.episode_id, c.person_id, c.event_date, c.reaction_concept_id, c.reaction_name,
    c.drug_concept_id, c.drug_name, c.drug_exposure_id, c.exposure_start_date, c.exposure_end_date,
    c.belief, c.plausibility, c.probability,
    r.credibility, r.causal_strength, r.correlation, r.effect_size, r.temporal, r.lab_concept_id, r.lab_slope
FROM :cases AS c
LEFT JOIN work.credibility AS r ON r.episode_id = c.episode_id AND r.drug_concept_id = c.drug_concept_id
