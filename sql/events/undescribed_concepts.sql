-- The offered ids that work.concept lacks.
SELECT DISTINCT offered.concept_id, CAST(:domain AS TEXT) AS domain
FROM work.offered_concept AS offered
WHERE NOT EXISTS (SELECT 1 FROM work.concept AS concept WHERE concept.concept_id = offered.concept_id)
