-- The source code of each condition record: its source concept's if that is an ICD code, else its source value.
SELECT DISTINCT
    o.person_id,
    COALESCE(o.condition_occurrence_id, 0) AS source_id,
    COALESCE(o.condition_concept_id, 0) AS concept_id,
    COALESCE(c.vocabulary_id, l.vocabulary_id, '') AS vocabulary_id,
    COALESCE(c.concept_code, l.concept_code, o.condition_source_value, '') AS code
FROM cdm.condition_occurrence AS o
LEFT JOIN cdm.concept AS c ON c.concept_id = o.condition_source_concept_id AND c.vocabulary_id LIKE 'ICD%'
LEFT JOIN results.local_concept AS l ON l.concept_id = o.condition_source_concept_id AND l.vocabulary_id LIKE 'ICD%'
WHERE :wanted
