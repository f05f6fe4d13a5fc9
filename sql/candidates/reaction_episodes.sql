-- Reaction episodes. One that is not dated to the day began at some time from event_date to end_date.
-- Some sites give each lab day a visit of its own, so a stay that covers the day also makes it inpatient.
WITH during_stay AS (
    SELECT DISTINCT m.person_id, m.start_date
    FROM work.merged AS m
    JOIN work.visit AS v ON v.person_id = m.person_id AND m.start_date BETWEEN v.start_date AND v.end_date
    WHERE v.inpatient
)
SELECT
    stable_id(CAST(m.person_id AS TEXT) || '|' || CAST(m.concept_id AS TEXT) || '|' || CAST(m.start_date AS TEXT))
        AS episode_id,
    m.person_id, m.concept_id AS reaction_concept_id, m.start_date AS event_date, m.end_date, m.precision,
    m.source_table, m.source_id, m.visit_occurrence_id, m.inpatient OR s.person_id IS NOT NULL AS inpatient
FROM work.merged AS m
LEFT JOIN during_stay AS s ON s.person_id = m.person_id AND s.start_date = m.start_date
