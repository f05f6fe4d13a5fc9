-- One row: how many of a table's rows have a concept id that the vocabulary lacks.
SELECT count(*) AS unknown_concept
FROM :target AS fact
WHERE fact.:concept <> 0
    AND NOT EXISTS (SELECT 1 FROM cdm.concept WHERE concept.concept_id = fact.:concept)
