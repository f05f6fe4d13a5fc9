-- The new codings, to be kept for later loads and vocabularies.
SELECT code_id, preference, domain_id, vocabulary_id, concept_code, concept_name, name_preference, known_concept_id
FROM work.fhir_code
