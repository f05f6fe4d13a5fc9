-- The local drug codes for which no resource gave a name. Unless it :renames, no prescription did either.
SELECT coded.code_id, coded.vocabulary_id, coded.source_value AS concept_code
FROM results.fhir_code_map AS coded
WHERE coded.is_local AND coded.domain_id = 'Drug' AND coded.concept_id = 0
    AND NOT EXISTS (
        SELECT 1
        FROM results.fhir_coding AS coding
        WHERE coding.vocabulary_id = coded.vocabulary_id AND coding.concept_code = coded.source_value
            AND coding.concept_name IS NOT NULL
    )
    AND NOT EXISTS (
        SELECT 1
        FROM results.local_concept AS named
        WHERE NOT :renames AND named.concept_id = coded.source_concept_id AND named.concept_name IS NOT NULL
    )
