-- Treated patients by sex, age at their first course, race and ethnicity, and how many are among :hits.
-- Code 0 is not recorded.
WITH treated AS (
    SELECT person_id, min(drug_era_start_date) AS first_date
    FROM results.drug_era
    WHERE :drug IS NULL OR drug_concept_id = :drug
    GROUP BY person_id
),
hit AS (
    SELECT person_id FROM treated WHERE person_id IN (SELECT person_id FROM :hits AS record)
),
patients AS (
    SELECT
        coalesce(min(person.gender_concept_id), 0) AS sex,
        coalesce(min(person.race_concept_id), 0) AS race,
        coalesce(min(person.ethnicity_concept_id), 0) AS ethnicity,
        min(year(treated.first_date) - person.year_of_birth) AS age,
        count(hit.person_id) > 0 AS is_hit
    FROM treated
    JOIN cdm.person AS person ON person.person_id = treated.person_id
    LEFT JOIN hit ON hit.person_id = treated.person_id
    GROUP BY treated.person_id
),
traits AS (
    SELECT 'Sex' AS trait, sex AS code, is_hit FROM patients
    UNION ALL
    SELECT 'Race', race, is_hit FROM patients
    UNION ALL
    SELECT 'Ethnicity', ethnicity, is_hit FROM patients
    UNION ALL
    SELECT
        'Age',
        CASE WHEN age >= 80 THEN 5 WHEN age >= 65 THEN 4 WHEN age >= 45 THEN 3 WHEN age >= 18 THEN 2 WHEN age >= 0 THEN 1 ELSE 0 END,
        is_hit
    FROM patients
)
SELECT trait, code, count(*) AS patients, count(*) FILTER (WHERE is_hit) AS hits
FROM traits
GROUP BY trait, code
