-- The names of some concepts, from the vocabulary or among the local ones.
SELECT concept_id, concept_name AS name FROM cdm.concept WHERE concept_id IN :ids
UNION ALL
SELECT concept_id, concept_name AS name FROM results.local_concept WHERE concept_id IN :ids
