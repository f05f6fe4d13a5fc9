-- Each key by which a person's records can name one, and only one, of that person's encounters.
SELECT subject.person_id, name.row_key AS encounter_key, MIN(XOR(visit.row_key, visit.variant)) AS encounter_id
FROM results.fhir_record AS visit
JOIN work.fhir_group AS subject ON subject.patient_key = visit.patient_key AND subject.variant = visit.variant
JOIN results.fhir_record AS name ON name.record_id = visit.record_id AND name.item = visit.item
WHERE visit.kind = 'visit' AND NOT visit.superseded AND name.kind IN ('visit', 'alias')
GROUP BY subject.person_id, name.row_key
HAVING MIN(visit.row_key) = MAX(visit.row_key)
