-- One row: how many patients have any episode, and how many have the commonest reaction.
WITH cases AS (
    SELECT DISTINCT reaction_concept_id, person_id FROM work.reaction_episode
)
SELECT
    (SELECT COUNT(DISTINCT person_id) FROM cases) AS in_all,
    (SELECT MAX(patients) FROM (SELECT COUNT(*) AS patients FROM cases GROUP BY reaction_concept_id) AS each_reaction)
        AS of_commonest
