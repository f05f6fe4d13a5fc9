-- The CDM tables for which the group has any row.
SELECT cdm_table FROM work.fhir_fact WHERE cdm_table IS NOT NULL
UNION SELECT 'person'
UNION SELECT 'death' FROM work.fhir_person WHERE died_at IS NOT NULL
UNION SELECT 'observation_period' FROM work.fhir_period
UNION SELECT CASE WHEN depth = 0 THEN 'visit_occurrence' ELSE 'visit_detail' END FROM work.fhir_visit
UNION SELECT 'note' FROM work.fhir_note
