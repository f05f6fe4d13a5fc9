-- The names of all recorded drugs, whoever is in scope.
SELECT concept_id, concept_name AS name
FROM cdm.concept
WHERE concept_name <> '' AND concept_id <> 0 AND concept_id IN (
    SELECT COALESCE(NULLIF(drug_concept_id, 0), drug_source_concept_id) FROM cdm.drug_exposure
)
UNION ALL
SELECT concept_id, COALESCE(concept_name, concept_code)
FROM results.local_concept
WHERE domain_id = 'Drug' AND vocabulary_id <> :own
ORDER BY concept_id
