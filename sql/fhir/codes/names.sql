-- The best name for each local concept that has a coding in work.fhir_code. Of equals the shortest is the
-- plainest, unless it is an abbreviation.
WITH local_code AS (
    SELECT DISTINCT coded.vocabulary_id, coded.source_value AS concept_code
    FROM results.fhir_code_map AS coded
    JOIN work.fhir_code AS code ON code.vocabulary_id = coded.vocabulary_id AND code.concept_code = coded.source_value
    WHERE coded.is_local AND coded.written_domain_id <> 'Unit'
),
named AS (
    SELECT
        coding.vocabulary_id,
        coding.concept_code,
        coding.concept_name,
        coding.domain_id,
        ROW_NUMBER() OVER (
            PARTITION BY coding.vocabulary_id, coding.concept_code
            ORDER BY
                coding.name_preference,
                coding.domain_id = 'Meas Value',
                LENGTH(coding.concept_name) < 4,
                LENGTH(coding.concept_name),
                coding.code_id,
                coding.preference
        ) AS standing
    FROM results.fhir_coding AS coding
    JOIN local_code ON local_code.vocabulary_id = coding.vocabulary_id AND local_code.concept_code = coding.concept_code
)
SELECT vocabulary_id, concept_code, concept_name, domain_id FROM named WHERE standing = 1
