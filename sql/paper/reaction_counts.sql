-- Each reaction's name and its number of episodes with a candidate drug in :folds, commonest first.
SELECT known.reaction_concept_id, concept.name AS reaction_name, COUNT(DISTINCT known.episode_id) AS episodes
FROM work.paper_case AS known
LEFT JOIN work.concept AS concept ON concept.concept_id = known.reaction_concept_id
WHERE known.fold IN :folds
GROUP BY known.reaction_concept_id, concept.name
ORDER BY episodes DESC, known.reaction_concept_id
