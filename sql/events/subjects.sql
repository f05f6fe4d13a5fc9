-- One row per person in scope. Of duplicate PERSON rows the one with the earliest birth counts.
WITH ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY person_id
            ORDER BY
                year_of_birth, month_of_birth, day_of_birth, birth_datetime,
                gender_concept_id, race_concept_id, ethnicity_concept_id
        ) AS position
    FROM cdm.person
    WHERE :everyone OR person_id IN (SELECT person_id FROM work.scope)
),
deaths AS (
    SELECT person_id, min(coalesce(death_date, CAST(death_datetime AS DATE))) AS death_date
    FROM cdm.death
    GROUP BY person_id
)
SELECT
    ranked.person_id,
    gender_concept_id,
    race_concept_id,
    ethnicity_concept_id,
    coalesce(
        -- The year is the required column. A datetime in another year is a placeholder, such as 1900-01-01.
        CASE
            WHEN coalesce(year_of_birth, 0) IN (0, date_part('year', birth_datetime)) THEN CAST(birth_datetime AS DATE)
        END,
        CASE WHEN year_of_birth BETWEEN 1 AND 9999 THEN
            -- Through text, as sqlglot 30.17 cannot say make_date to PostgreSQL.
            CAST(
                lpad(CAST(year_of_birth AS TEXT), 4, '0') || '-'
                || CAST(CASE WHEN month_of_birth BETWEEN 1 AND 12 THEN month_of_birth ELSE 1 END AS TEXT) || '-1'
                AS DATE
            ) + CAST(CASE WHEN day_of_birth BETWEEN 1 AND 31 THEN day_of_birth - 1 ELSE 0 END AS INTEGER)
        END
    ) AS birth_date,
    deaths.death_date
FROM ranked
LEFT JOIN deaths ON deaths.person_id = ranked.person_id
WHERE position = 1 AND ranked.person_id IS NOT NULL
