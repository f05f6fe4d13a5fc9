-- Rows of adr_case.
WITH later_cycles AS (
    SELECT t.person_id, t.ingredient_id, t.start_date AS course_start, o.start_date
    FROM work.onset AS o
    JOIN work.treatment AS t ON t.person_id = o.person_id AND t.ingredient_id = o.cause_id
    WHERE o.kind = 'drug' AND t.precision = 'day' AND o.start_date > t.start_date AND o.start_date <= t.end_date
),
latest AS (
    SELECT c.episode_id, c.drug_concept_id, MAX(l.start_date) AS cycle_start_date
    FROM work.case_share AS c
    JOIN later_cycles AS l
        ON l.person_id = c.person_id AND l.ingredient_id = c.drug_concept_id AND l.course_start = c.exposure_start_date
    WHERE l.start_date <= c.event_date
    GROUP BY c.episode_id, c.drug_concept_id
)
SELECT
    :run_id AS run_id, c.episode_id, c.person_id, c.event_date, c.reaction_concept_id,
    reaction.name AS reaction_name, c.drug_concept_id, drug.name AS drug_name, c.drug_exposure_id,
    c.exposure_start_date, c.exposure_end_date, rounded(c.belief, 6) AS belief,
    rounded(c.plausibility, 6) AS plausibility, rounded(c.probability, 6) AS probability,
    r.credibility, r.causal_strength, r.correlation, r.effect_size, r.temporal, r.lab_concept_id, r.lab_slope,
    latest.cycle_start_date
FROM work.case_share AS c
JOIN work.concept AS reaction ON reaction.concept_id = c.reaction_concept_id
JOIN work.concept AS drug ON drug.concept_id = c.drug_concept_id
LEFT JOIN work.credibility AS r ON r.episode_id = c.episode_id AND r.drug_concept_id = c.drug_concept_id
LEFT JOIN latest ON latest.episode_id = c.episode_id AND latest.drug_concept_id = c.drug_concept_id
