-- Conditions as spans. Following OHDSI's eras, one without an end lasts until the next day.
SELECT person_id, concept_id, start_date, CASE WHEN end_inferred THEN end_date + 1 ELSE end_date END AS end_date
FROM work.event
WHERE domain = 'condition'
