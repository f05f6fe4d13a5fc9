-- The notes that have a patient and an id, without those that Sequela wrote.
SELECT n.note_id, n.person_id, n.note_date, n.note_datetime, n.note_text
FROM cdm.note AS n
LEFT JOIN results.written_row AS w
    ON w.table_name = 'note' AND w.row_id = n.note_id AND w.schema_name IS DISTINCT FROM :results_schema
WHERE n.person_id IS NOT NULL AND n.note_id IS NOT NULL
    AND w.row_id IS NULL AND coalesce(n.note_source_value, '') NOT IN :markers
