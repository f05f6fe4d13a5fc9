-- What a reference to an encounter gives a fact: its visit, its part of that visit, and their dates.
SELECT
    name.person_id,
    name.encounter_key,
    encounter.visit_id AS visit_occurrence_id,
    CASE WHEN encounter.depth > 0 THEN encounter.encounter_id END AS visit_detail_id,
    encounter.start_at,
    encounter.end_at,
    encounter.date_precision
FROM work.fhir_encounter_name AS name
JOIN work.fhir_visit AS encounter ON encounter.encounter_id = name.encounter_id
