-- The rows of CONCEPT, or of the local concepts, that work.asked_concept lists.
SELECT * FROM :table WHERE concept_id IN (SELECT concept_id FROM work.asked_concept)
