-- The episodes to learn from: those under observation, and dated to the day or to a stay's admission.
SELECT e.reaction_concept_id, e.person_id, e.event_date, e.precision = 'day' AS exact
FROM work.reaction_episode AS e
JOIN work.period AS p ON p.person_id = e.person_id
WHERE e.precision IN ('day', 'stay') AND e.event_date BETWEEN p.start_date AND p.end_date
