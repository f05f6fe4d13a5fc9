-- The onsets and flares of every condition: the rival causes.
SELECT person_id, concept_id, start_date, end_date, precision
FROM work.merged
