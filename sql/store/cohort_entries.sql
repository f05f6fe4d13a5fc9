-- The entries of the chosen cohort.
SELECT person_id, start_date, end_date FROM work.cohort
