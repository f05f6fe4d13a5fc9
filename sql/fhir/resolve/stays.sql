-- The group's visits. One with an inpatient part, such as an ICU stay, is an inpatient visit.
WITH admitted AS (
    SELECT DISTINCT visit_id FROM work.fhir_visit WHERE depth > 0 AND concept_id = 9201
)
SELECT
    visit.encounter_id AS visit_occurrence_id,
    visit.person_id,
    CASE
        WHEN admitted.visit_id IS NULL THEN visit.concept_id
        WHEN visit.concept_id IN (9203, 262) THEN 262
        ELSE 9201
    END AS visit_concept_id,
    visit.start_at,
    visit.end_at,
    CAST(visit.end_at AS DATE) AS visit_end_date,
    visit.is_open,
    visit.type_concept_id,
    visit.label,
    visit.origin,
    visit.detail
FROM work.fhir_visit AS visit
LEFT JOIN admitted ON admitted.visit_id = visit.encounter_id
WHERE visit.depth = 0
