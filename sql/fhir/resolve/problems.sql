-- The group's records that gave no CDM row, and why.
SELECT
    record_id,
    item,
    CASE
        WHEN code_id IS NULL THEN 'waits for its Medication, which is not loaded'
        ELSE 'has no date, and no loaded encounter or prescription to take one from'
    END AS reason
FROM work.fhir_fact
WHERE cdm_table IS NULL AND piece = 0
UNION
SELECT
    record_id,
    item,
    CASE
        WHEN start_at IS NULL THEN 'has no date, and no loaded encounter or prescription to take one from'
        ELSE 'repeats a note that is stored once'
    END
FROM work.fhir_note
WHERE is_copy OR start_at IS NULL
