-- Sequela's own condition eras, in the form of CONDITION_ERA.
SELECT
    row_number() OVER (ORDER BY person_id, condition_concept_id, condition_era_start_date) AS condition_era_id,
    person_id, condition_concept_id, condition_era_start_date, condition_era_end_date, condition_occurrence_count
FROM results.condition_era
