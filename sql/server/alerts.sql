-- Every alert, the newest first.
SELECT *
FROM results.alert
ORDER BY raised_at DESC, drug_concept_id, reaction_concept_id
