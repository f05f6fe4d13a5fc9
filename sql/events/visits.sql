-- One row per visit of some :persons. Of a person's visits that share an id, the earliest counts.
-- A visit without a usable end is taken to end on its first day.
WITH dated AS (
    SELECT
        visit_occurrence_id,
        person_id,
        visit_concept_id,
        coalesce(visit_start_date, CAST(visit_start_datetime AS DATE)) AS start_date,
        CASE
            WHEN visit_end_date IN :open_ends THEN NULL
            ELSE coalesce(visit_end_date, CAST(visit_end_datetime AS DATE))
        END AS end_date,
        visit_start_datetime AS start_datetime,
        visit_end_datetime AS end_datetime
    FROM cdm.visit_occurrence
    WHERE person_id IN (SELECT person_id FROM :persons AS persons) AND visit_occurrence_id IS NOT NULL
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
),
kinds AS (
    SELECT
        used.visit_concept_id,
        bool_or(used.visit_concept_id IN :inpatient_visits OR above.ancestor_concept_id IN :inpatient_visits)
            AS is_inpatient,
        bool_or(used.visit_concept_id IN :outpatient_visits OR above.ancestor_concept_id IN :outpatient_visits)
            AS is_outpatient
    FROM (
        SELECT DISTINCT visit_concept_id
        FROM cdm.visit_occurrence
        WHERE person_id IN (SELECT person_id FROM :persons AS persons)
    ) AS used
    LEFT JOIN cdm.concept_ancestor AS above ON above.descendant_concept_id = used.visit_concept_id
    GROUP BY used.visit_concept_id
)
SELECT
    visit_occurrence_id,
    person_id,
    ranked.visit_concept_id,
    start_date,
    CASE WHEN end_date > start_date THEN end_date ELSE start_date END AS end_date,
    NOT coalesce(end_date >= start_date, FALSE) AS end_inferred,
    start_datetime,
    end_datetime,
    -- Many sites code an admission by the door it came through, such as the emergency room.
    coalesce(is_inpatient OR (end_date >= start_date + 2 AND NOT coalesce(is_outpatient, FALSE)), FALSE) AS inpatient
FROM ranked
LEFT JOIN kinds ON kinds.visit_concept_id = ranked.visit_concept_id
WHERE position = 1
