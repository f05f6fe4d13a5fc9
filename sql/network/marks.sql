-- The first :persons persons by id, and the first by date of treatment, with what seldom changes about them.
WITH drugs AS (
    SELECT person_id, MIN(drug_exposure_start_date) AS first_drug FROM cdm.drug_exposure GROUP BY person_id
),
conditions AS (
    SELECT person_id, MIN(condition_start_date) AS first_condition FROM cdm.condition_occurrence GROUP BY person_id
),
persons AS (
    SELECT person_id, MIN(year_of_birth) AS year_of_birth FROM cdm.person WHERE person_id IS NOT NULL GROUP BY person_id
),
ranked AS (
    SELECT
        p.year_of_birth, d.first_drug, c.first_condition,
        ROW_NUMBER() OVER (ORDER BY p.person_id) <= :persons AS is_first_by_id,
        ROW_NUMBER() OVER (
            ORDER BY d.first_drug NULLS LAST, p.year_of_birth NULLS LAST, c.first_condition NULLS LAST
        ) <= :persons AS is_first_by_date
    FROM persons AS p
    LEFT JOIN drugs AS d ON d.person_id = p.person_id
    LEFT JOIN conditions AS c ON c.person_id = p.person_id
)
SELECT * FROM ranked WHERE is_first_by_id OR is_first_by_date
