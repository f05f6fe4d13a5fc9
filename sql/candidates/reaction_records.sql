-- Each record of a reaction: conditions, observations that do not deny it, lab onsets and note mentions,
-- ranked in that order.
WITH recorded AS (
    SELECT
        e.person_id, r.reaction_concept_id, e.start_date, e.end_date, e.precision, e.source_table, e.source_id,
        e.visit_occurrence_id, CASE e.domain WHEN 'condition' THEN 1 WHEN 'observation' THEN 2 ELSE 4 END AS source_rank
    FROM :events AS e
    LEFT JOIN work.complaint_concept AS c ON c.concept_id = e.concept_id
    JOIN work.reaction AS r
        ON r.concept_id = CASE WHEN c.concept_id IS NULL THEN e.concept_id ELSE e.value_as_concept_id END
    WHERE e.domain IN ('condition', 'observation', 'mention') AND NOT e.is_denial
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
