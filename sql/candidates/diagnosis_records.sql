-- Each coded condition. One that is a reaction takes the reaction's id, so that it is not its own rival.
SELECT
    e.person_id, COALESCE(r.reaction_concept_id, e.concept_id) AS concept_id, e.start_date, e.end_date, e.precision,
    e.source_table, e.source_id, e.visit_occurrence_id, 1 AS source_rank, COALESCE(g.gap_days, :gap) AS gap_days,
    FALSE AS is_measured, h.concept_id IS NOT NULL AS is_habitual
FROM work.event AS e
LEFT JOIN work.reaction AS r ON r.concept_id = e.concept_id
LEFT JOIN work.reaction_gap AS g ON g.reaction_concept_id = r.reaction_concept_id
LEFT JOIN work.habitual_condition AS h ON h.concept_id = e.concept_id
WHERE e.domain = 'condition'
