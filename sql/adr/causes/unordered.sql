-- For each drug and reaction, the :sampled episodes dated too loosely to say whether a course began before them.
SELECT t.ingredient_id AS drug_concept_id, e.reaction_concept_id, COUNT(DISTINCT e.episode_id) AS episodes
FROM :sampled AS e
JOIN work.treatment AS t ON t.person_id = e.person_id
WHERE (e.precision <> 'day' AND t.start_date BETWEEN e.event_date AND e.end_date)
    OR (t.precision <> 'day' AND e.event_date BETWEEN t.start_date AND t.end_date)
GROUP BY t.ingredient_id, e.reaction_concept_id
