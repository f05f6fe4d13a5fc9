-- Diseases whose diagnosis at least a :share of a drug's courses follow, far more often than by chance.
-- Reactions are left out: a drug's own same-day reaction would pass for its indication.
SELECT drug_id AS drug_concept_id, cause_id AS disease_concept_id, LEAST(preceded / courses, 1) AS share
FROM work.companion
WHERE kind = 'disease' AND partner_id = 0
    AND preceded >= 5 AND preceded >= :share * courses AND preceded >= 5 * by_chance
    AND cause_id NOT IN (SELECT concept_id FROM work.reaction)
