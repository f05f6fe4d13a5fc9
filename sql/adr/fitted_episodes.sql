-- The episodes to learn from: those under observation, and dated to the day or to a stay's admission.
-- An episode is `exact` if a drug that starts on its date may have come first. One found on admission is not.
WITH admissions AS (
    SELECT DISTINCT person_id, start_date FROM work.visit WHERE inpatient
)
SELECT
    e.reaction_concept_id, e.person_id, e.event_date, e.precision = 'stay' AS stay_dated,
    e.source_table = 'measurement' AS from_lab,
    e.precision = 'day' AND a.person_id IS NULL AS exact
FROM work.reaction_episode AS e
JOIN work.period AS p ON p.person_id = e.person_id
LEFT JOIN admissions AS a ON a.person_id = e.person_id AND a.start_date = e.event_date
WHERE e.precision IN ('day', 'stay') AND e.event_date BETWEEN p.start_date AND p.end_date
