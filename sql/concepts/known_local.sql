-- The offered local concepts that are already registered.
SELECT concept_id, concept_name, domain_id
FROM results.local_concept
WHERE concept_id IN (SELECT concept_id FROM work.offered_concept)
