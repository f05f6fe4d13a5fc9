-- The reactions that over :share of all patients have.
SELECT reaction_concept_id
FROM work.usable_episode
GROUP BY reaction_concept_id
HAVING COUNT(DISTINCT person_id) > :share * (SELECT COUNT(*) FROM work.subject)
