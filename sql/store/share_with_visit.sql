-- The share of events that belong to a visit; 1 if there are no events.
SELECT COALESCE(CAST(count(visit_occurrence_id) AS DOUBLE) / NULLIF(count(*), 0), 1)
FROM work.event
