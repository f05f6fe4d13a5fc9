-- The kinds of diagnosis that this CDM stamps with the day of discharge, whatever their type says:
-- most of those made during stays of three nights or more fall on the last day.
SELECT coalesce(diagnosis.condition_type_concept_id, 0) AS type_concept_id
FROM cdm.condition_occurrence AS diagnosis
JOIN cdm.visit_occurrence AS stay
    ON stay.visit_occurrence_id = diagnosis.visit_occurrence_id AND stay.person_id = diagnosis.person_id
WHERE stay.visit_end_date >= stay.visit_start_date + 3
GROUP BY coalesce(diagnosis.condition_type_concept_id, 0)
HAVING count(*) >= 20
    AND 2 * count(*) FILTER (WHERE diagnosis.condition_start_date = stay.visit_end_date) > count(*)
