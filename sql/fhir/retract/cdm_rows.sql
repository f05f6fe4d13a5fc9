-- Removes the stale persons' rows from one CDM table. Rows written back have negative ids, and stay.
DELETE FROM :table WHERE person_id IN (SELECT person_id FROM work.fhir_stale) AND :row_id > 0
