-- The reactions that anybody had.
SELECT DISTINCT reaction_concept_id FROM work.reaction_episode
