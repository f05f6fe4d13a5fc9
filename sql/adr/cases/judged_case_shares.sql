-- work.case_share with the judged cases revised, and the others of their episodes rescaled.
SELECT
    c.episode_id, c.person_id, c.reaction_concept_id, c.event_date, c.drug_concept_id, c.drug_exposure_id,
    c.exposure_start_date, c.exposure_end_date, c.tied_disease_concept_id,
    c.conceded * COALESCE(e.rest_factor, 1) AS conceded,
    COALESCE(j.probability * e.judged_factor, c.probability * e.rest_factor, c.probability) AS probability,
    COALESCE(j.belief * e.judged_factor, c.belief * e.rest_factor, c.belief) AS belief,
    COALESCE(j.plausibility, GREATEST(c.plausibility, c.probability * e.rest_factor)) AS plausibility
FROM work.case_share AS c
LEFT JOIN work.judged_episode AS e ON e.episode_id = c.episode_id
LEFT JOIN work.judged_case AS j ON j.episode_id = c.episode_id AND j.drug_concept_id = c.drug_concept_id
