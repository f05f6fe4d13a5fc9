-- Each record of a reaction: conditions, observations that do not deny it, lab onsets and note mentions,
-- ranked in that order.
WITH denial AS (
    SELECT concept_id
    FROM work.concept
    WHERE replace(lower(name), ' (qualifier value)', '') IN :denial_answers OR lower(concept_code) IN :denial_answers
),
denial_in_words AS (
    SELECT DISTINCT observation_id, person_id
    FROM cdm.observation
    WHERE lower(trim(coalesce(value_as_string, value_source_value), ' .')) IN :denial_answers
),
recorded AS (
    SELECT
        e.person_id, r.reaction_concept_id, e.start_date, e.end_date, e.precision, e.source_table, e.source_id,
        e.visit_occurrence_id, CASE e.domain WHEN 'condition' THEN 1 WHEN 'observation' THEN 2 ELSE 4 END AS source_rank
    FROM work.event AS e
    LEFT JOIN work.complaint_concept AS c ON c.concept_id = e.concept_id
    JOIN work.reaction AS r
        ON r.concept_id = CASE WHEN c.concept_id IS NULL THEN e.concept_id ELSE e.value_as_concept_id END
    LEFT JOIN denial AS d ON d.concept_id = e.value_as_concept_id
    LEFT JOIN denial_in_words AS w
        ON w.observation_id = CASE WHEN e.domain = 'observation' THEN e.source_id END AND w.person_id = e.person_id
    WHERE e.domain IN ('condition', 'observation', 'mention')
        AND d.concept_id IS NULL
        AND w.observation_id IS NULL
        AND NOT COALESCE(e.value_as_concept_id, 0) IN :denial_ids
        AND COALESCE(e.value_as_number, 1) <> 0
    UNION ALL
    SELECT person_id, reaction_concept_id, start_date, end_date, 'day', source_table, source_id, visit_occurrence_id, 3
    FROM work.lab_onset
    WHERE is_new
)
SELECT
    r.person_id, r.reaction_concept_id AS concept_id, r.start_date, r.end_date, r.precision, r.source_table, r.source_id,
    r.visit_occurrence_id, r.source_rank, g.gap_days, r.source_rank = 3 AS is_measured, FALSE AS is_habitual
FROM recorded AS r
JOIN work.reaction_gap AS g ON g.reaction_concept_id = r.reaction_concept_id
