-- One row per visit of a person in scope. Of a person's visits that share an id, the earliest counts.
WITH dated AS (
    SELECT
        visit_occurrence_id,
        person_id,
        visit_concept_id,
        coalesce(visit_start_date, CAST(visit_start_datetime AS DATE)) AS start_date,
        coalesce(visit_end_date, CAST(visit_end_datetime AS DATE)) AS end_date,
        visit_start_datetime AS start_datetime,
        visit_end_datetime AS end_datetime
    FROM cdm.visit_occurrence
    WHERE person_id IN (SELECT person_id FROM work.subject) AND visit_occurrence_id IS NOT NULL
),
ranked AS (
    SELECT
        *,
        row_number() OVER (
            PARTITION BY person_id, visit_occurrence_id
            ORDER BY start_date, end_date, start_datetime, end_datetime, visit_concept_id
        ) AS position
    FROM dated
    WHERE start_date IS NOT NULL
)
SELECT
    visit_occurrence_id,
    person_id,
    visit_concept_id,
    start_date,
    CASE WHEN end_date > start_date THEN end_date ELSE start_date END AS end_date,
    start_datetime,
    end_datetime,
    coalesce(
        visit_concept_id IN :inpatient_visits
        OR visit_concept_id IN (
            SELECT descendant_concept_id FROM cdm.concept_ancestor WHERE ancestor_concept_id IN :inpatient_visits
        )
        -- Many sites code an admission by the door it came through, such as the emergency room.
        OR (end_date >= start_date + 2 AND NOT coalesce(visit_concept_id, 0) IN :outpatient_visits),
        FALSE
    ) AS inpatient
FROM ranked
WHERE position = 1
