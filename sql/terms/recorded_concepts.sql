-- The concepts behind some :codings, under the ids that dated events give them. Standing: 1 mapped, 2 unmapped.
WITH recorded AS (
    SELECT
        COALESCE(
            NULLIF(standard_id, 0),
            NULLIF(source_concept_id, 0),
            local_concept_id(domain || '_source_value', NULLIF(trim(source_value), ''))
        ) AS concept_id,
        min(CASE WHEN standard_id <> 0 THEN 1 ELSE 2 END) AS standing,
        min(CASE WHEN COALESCE(source_concept_id, 0) = 0 THEN trim(source_value) END) AS source_value
    FROM :codings AS coding
    GROUP BY 1
)
SELECT
    r.concept_id,
    COALESCE(c.concept_name, l.concept_name, l.concept_code, r.source_value) AS name,
    COALESCE(c.vocabulary_id, l.vocabulary_id) AS vocabulary_id,
    COALESCE(c.concept_code, l.concept_code) AS concept_code,
    c.concept_name IS NOT NULL AS named,
    r.standing
FROM recorded AS r
LEFT JOIN cdm.concept AS c ON c.concept_id = r.concept_id
LEFT JOIN results.local_concept AS l ON l.concept_id = r.concept_id
WHERE r.concept_id IS NOT NULL
