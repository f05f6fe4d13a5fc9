-- The inpatient visits, as spans to merge.
SELECT person_id, inpatient, start_date, end_date FROM work.visit WHERE inpatient
