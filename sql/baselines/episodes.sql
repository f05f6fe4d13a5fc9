-- The reaction episodes that can be ordered against a drug: dated to the day, and under observation.
SELECT
    e.episode_id,
    e.person_id,
    e.reaction_concept_id,
    e.event_date,
    p.stratum,
    p.first_position + days_between(p.start_date, e.event_date) AS position
FROM :episodes AS e
INNER JOIN work.baseline_period AS p
    ON p.person_id = e.person_id AND e.event_date BETWEEN p.start_date AND p.end_date
WHERE e.precision = 'day'
