-- Makes room for the names in work.fhir_name.
DELETE FROM results.local_concept
WHERE concept_id IN (
    SELECT local_concept_id(vocabulary_id, concept_code) FROM work.fhir_name WHERE concept_name IS NOT NULL
)
