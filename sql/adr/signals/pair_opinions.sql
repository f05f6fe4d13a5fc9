-- Experts' opinions on whether a drug causes a reaction at all.
SELECT drug_concept_id, reaction_concept_id, author, support, reliability
FROM work.opinion
WHERE episode_id IS NULL
