-- Each concept that stands for a reaction that has episodes, with the id that the reaction is reported under.
SELECT concept_id, reaction_concept_id AS reported_id
FROM work.reaction
WHERE reaction_concept_id IN (SELECT reaction_concept_id FROM work.reaction_episode)
