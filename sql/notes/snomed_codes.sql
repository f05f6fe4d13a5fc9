-- The standard condition that each SNOMED CT code is, or maps to.
WITH mapped AS (
    SELECT source.concept_code, MIN(target.concept_id) AS concept_id
    FROM cdm.concept AS source
    LEFT JOIN cdm.concept_relationship AS r
        ON r.concept_id_1 = source.concept_id AND r.relationship_id = 'Maps to' AND r.invalid_reason IS NULL
    JOIN cdm.concept AS target ON target.concept_id = COALESCE(r.concept_id_2, source.concept_id)
    WHERE source.vocabulary_id = 'SNOMED' AND target.domain_id = 'Condition' AND target.standard_concept = 'S'
    GROUP BY source.concept_code
)
SELECT mapped.concept_code, mapped.concept_id, c.concept_name
FROM mapped
JOIN cdm.concept AS c ON c.concept_id = mapped.concept_id
WHERE c.concept_name IS NOT NULL
