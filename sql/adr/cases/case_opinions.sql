-- Experts' opinions on single cases, each with what the records say of the case.
SELECT c.episode_id, c.drug_concept_id, c.belief, c.probability, c.plausibility, o.author, o.support, o.reliability
FROM work.opinion AS o
JOIN work.case_share AS c ON c.episode_id = o.episode_id AND c.drug_concept_id = o.drug_concept_id
