-- The source codes seen with each concept: the source concept's code where it is known, else the source value.
WITH described AS (
    SELECT concept_id, vocabulary_id, concept_code, concept_name FROM cdm.concept
    WHERE concept_id IN (SELECT source_concept_id FROM work.coding)
    UNION ALL
    SELECT concept_id, vocabulary_id, concept_code, concept_name FROM results.local_concept
)
SELECT
    coding.concept_id,
    described.vocabulary_id,
    coalesce(described.concept_code, trim(coding.source_value)) AS code,
    described.concept_name AS source_name,
    CAST(sum(coding.records) AS BIGINT) AS records
FROM work.coding AS coding
LEFT JOIN described ON described.concept_id = coding.source_concept_id
WHERE coding.concept_id IS NOT NULL AND coalesce(described.concept_code, trim(coding.source_value)) <> ''
GROUP BY
    coding.concept_id, described.vocabulary_id, coalesce(described.concept_code, trim(coding.source_value)),
    described.concept_name
