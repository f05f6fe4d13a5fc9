-- The part of the hierarchy that says which visits are hospital stays.
SELECT * FROM cdm.concept_ancestor WHERE ancestor_concept_id IN :inpatient_visits
