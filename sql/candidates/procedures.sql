-- The procedures that may be rival causes. One in hospital lasts until discharge.
-- A bill dated at discharge does not give the day, so its procedures count from admission.
SELECT DISTINCT
    e.person_id, e.concept_id, r.role IS NOT NULL AS is_surgery,
    CASE
        WHEN e.start_date = v.end_date AND e.type_concept_id IN :billing_types THEN v.start_date
        ELSE e.start_date
    END AS start_date,
    GREATEST(e.start_date, v.end_date) AS end_date
FROM work.event AS e
LEFT JOIN work.procedure_role AS r ON r.concept_id = e.concept_id
LEFT JOIN work.visit AS v
    ON v.person_id = e.person_id AND v.visit_occurrence_id = e.visit_occurrence_id AND v.inpatient
WHERE e.domain = 'procedure' AND e.precision IN ('day', 'stay') AND (r.role IS NULL OR r.role = 'surgery')
