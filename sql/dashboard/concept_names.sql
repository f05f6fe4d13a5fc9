-- The names and codes of some concepts, standard or local.
SELECT concept_id, concept_name AS name, concept_code AS code
FROM cdm.concept
WHERE concept_id IN :ids AND concept_name <> ''
UNION ALL
SELECT concept_id, concept_name, concept_code
FROM results.local_concept
WHERE concept_id IN :ids AND concept_name <> ''
