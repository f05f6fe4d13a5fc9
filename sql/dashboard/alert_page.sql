-- One page of the :matching alerts: those that stand, the newest first, then those withdrawn.
SELECT *
FROM :matching AS alert
ORDER BY stands DESC, raised_at DESC, listed, cases DESC, drug_concept_id, reaction_concept_id
LIMIT :most OFFSET :skipped
