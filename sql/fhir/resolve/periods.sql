-- Each person's span from first to last record, ending no later than death. History starts it only for a person
-- who has nothing else: the years between would pass for years in which nothing happened.
WITH dated AS (
    SELECT person_id, date_precision IS NOT NULL AS is_history, start_at, end_at FROM work.fhir_visit
    UNION ALL
    -- Medication lists, problem lists and self-reports are history. A drug's end may be a plan.
    SELECT person_id, date_precision IS NOT NULL OR type_concept_id IN (32830, 32840, 32865), start_at, start_at
    FROM work.fhir_fact
    WHERE cdm_table IS NOT NULL
    UNION ALL
    SELECT person_id, date_precision IS NOT NULL, start_at, start_at FROM work.fhir_note WHERE start_at IS NOT NULL
),
span AS (
    SELECT
        dated.person_id,
        CAST(COALESCE(
            -- Source systems write 1900 for an unknown date.
            MIN(start_at) FILTER (WHERE NOT is_history AND start_at >= COALESCE(person.born_at, start_at)),
            MIN(start_at)
        ) AS DATE) AS start_date,
        CAST(MAX(end_at) AS DATE) AS end_date,
        person.died_at
    FROM dated
    JOIN work.fhir_person AS person ON person.person_id = dated.person_id
    GROUP BY dated.person_id, person.died_at
)
SELECT
    person_id,
    start_date,
    CASE WHEN died_at >= start_date THEN CAST(died_at AS DATE) ELSE end_date END AS end_date,
    CAST(died_at AS DATE) AS death_date
FROM span
