-- One row: PERSON rows that contradict another with their id, and those that are never observed.
WITH per_person AS (
    SELECT
        person_id,
        count(*) AS row_count,
        min(year_of_birth) <> max(year_of_birth) OR min(gender_concept_id) <> max(gender_concept_id) AS conflicts
    FROM cdm.person
    GROUP BY person_id
)
SELECT
    CAST(sum(row_count) FILTER (WHERE conflicts) AS BIGINT) AS conflicting_person,
    CAST(sum(row_count) FILTER (WHERE observed.person_id IS NULL) AS BIGINT) AS no_period
FROM per_person
LEFT JOIN (SELECT DISTINCT person_id FROM cdm.observation_period) AS observed
    ON observed.person_id = per_person.person_id
