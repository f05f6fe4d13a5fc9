-- For each reaction: the share of all patients who have it, and of its episodes that death follows within :days.
SELECT
    e.reaction_concept_id,
    CAST(COUNT(DISTINCT e.person_id) AS DOUBLE) / (SELECT COUNT(*) FROM work.subject) AS of_patients,
    CAST(COUNT(*) FILTER (WHERE days_between(e.event_date, s.death_date) <= :days) AS DOUBLE) / COUNT(*) AS before_death
FROM work.usable_episode AS e
JOIN work.subject AS s ON s.person_id = e.person_id
GROUP BY e.reaction_concept_id
