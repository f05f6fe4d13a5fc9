-- This load's parts. A file that several readers shared is one part.
SELECT
    part_id, load_id, source, place, folder_id, variant,
    BOOL_OR(has_patients) AS has_patients,
    BOOL_OR(has_others) AS has_others
FROM work.fhir_part
GROUP BY part_id, load_id, source, place, folder_id, variant
