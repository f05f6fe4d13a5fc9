-- Takes back the names that prescriptions gave to nameless drug codes, before they are counted again.
UPDATE results.local_concept
SET concept_name = NULL
WHERE concept_id IN (SELECT local_concept_id(vocabulary_id, concept_code) FROM work.fhir_nameless)
