-- One row: how many of a table's rows name a visit that is absent, or that is someone else's.
SELECT
    count(*) FILTER (WHERE anyones.visit_occurrence_id IS NULL) AS absent_visit,
    count(anyones.visit_occurrence_id) AS foreign_visit
FROM :target AS fact
LEFT JOIN (SELECT DISTINCT visit_occurrence_id FROM cdm.visit_occurrence) AS anyones
    ON anyones.visit_occurrence_id = fact.visit_occurrence_id
WHERE fact.visit_occurrence_id IS NOT NULL
    AND NOT EXISTS (
        SELECT 1 FROM cdm.visit_occurrence AS own
        WHERE own.visit_occurrence_id = fact.visit_occurrence_id AND own.person_id = fact.person_id
    )
