-- Each concept that stands for a reaction in the data, with the id that the reaction is reported under.
SELECT concept_id, reaction_concept_id AS reported_id FROM work.reaction
UNION
-- A reaction that only a lab threshold shows has no coded concept.
SELECT reaction_concept_id, reaction_concept_id FROM work.reaction_episode
