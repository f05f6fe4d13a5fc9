-- The network's records of the patients in :folds.
SELECT record.record_id, record.person_id
FROM work.day_record AS record
JOIN work.patient_fold AS patient ON patient.person_id = record.person_id
WHERE patient.fold IN :folds
