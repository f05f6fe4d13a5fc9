-- The concepts of observations whose value, not their own code, is the finding.
SELECT concept_id
FROM work.concept
WHERE concept_id = :adverse_reaction OR lower(name) IN :names
