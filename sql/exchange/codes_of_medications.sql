-- The codes of some Medications that were loaded, and the keys of those that are their ingredients.
SELECT coding.vocabulary_id, coding.concept_code, coding.concept_name, record.medication_key
FROM results.fhir_record AS record
LEFT JOIN results.fhir_coding AS coding ON coding.code_id = record.code_id
WHERE record.resource_key IN :keys AND record.variant = 0 AND record.kind = 'medication' AND NOT record.superseded
