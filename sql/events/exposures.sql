-- Drug events by ingredient. A combination product gives a row for each.
SELECT
    event.person_id,
    part.ingredient_id,
    event.concept_id AS drug_concept_id,
    event.source_id AS drug_exposure_id,
    event.start_date,
    event.start_datetime,
    event.end_date,
    event.end_inferred,
    event.precision,
    event.visit_occurrence_id,
    event.type_concept_id,
    event.indication_concept_id
FROM work.event AS event
JOIN work.drug_ingredient AS part ON part.drug_concept_id = event.concept_id
WHERE event.domain = 'drug'
