-- Makes room for better descriptions of the offered local concepts.
DELETE FROM results.local_concept WHERE concept_id IN (SELECT concept_id FROM work.offered_concept)
