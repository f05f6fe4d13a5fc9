-- Each person's span from first to last record, ending no later than death. Vaguely dated records are mostly
-- history, so they count only for a person who has no others.
WITH dated AS (
    SELECT person_id, date_precision, start_at, end_at FROM work.fhir_visit
    UNION ALL
    -- A drug's end may be a plan, and lie beyond the export.
    SELECT person_id, date_precision, start_at, start_at FROM work.fhir_fact WHERE cdm_table IS NOT NULL
    UNION ALL
    SELECT person_id, date_precision, start_at, start_at FROM work.fhir_note WHERE start_at IS NOT NULL
),
span AS (
    SELECT
        person_id,
        CAST(COALESCE(MIN(start_at) FILTER (WHERE date_precision IS NULL), MIN(start_at)) AS DATE) AS start_date,
        CAST(MAX(end_at) AS DATE) AS end_date
    FROM dated
    GROUP BY person_id
)
SELECT
    span.person_id,
    span.start_date,
    CASE WHEN person.died_at >= span.start_date THEN CAST(person.died_at AS DATE) ELSE span.end_date END AS end_date,
    CAST(person.died_at AS DATE) AS death_date
FROM span
JOIN work.fhir_person AS person ON person.person_id = span.person_id
