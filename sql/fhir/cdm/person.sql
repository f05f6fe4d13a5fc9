-- The group's PERSON rows. There is no source value, because many systems use the MRN as the FHIR id.
SELECT
    person_id,
    concept_id AS gender_concept_id,
    CAST(EXTRACT(YEAR FROM born_at) AS BIGINT) AS year_of_birth,
    CASE WHEN COALESCE(date_precision, '') <> 'year' THEN CAST(EXTRACT(MONTH FROM born_at) AS BIGINT) END
        AS month_of_birth,
    CASE WHEN date_precision IS NULL THEN CAST(EXTRACT(DAY FROM born_at) AS BIGINT) END AS day_of_birth,
    CASE WHEN date_precision IS NULL THEN born_at END AS birth_datetime,
    race_concept_id,
    ethnicity_concept_id,
    label AS gender_source_value
FROM work.fhir_person
WHERE person_id IN (SELECT person_id FROM work.fhir_group)
