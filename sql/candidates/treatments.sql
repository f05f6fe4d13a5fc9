-- Courses of each ingredient: orders, dispensings, administrations and cycles within :gap days are one.
WITH reaching AS (
    SELECT
        *,
        max(end_date) OVER (
            PARTITION BY person_id, ingredient_id ORDER BY start_date, end_date
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) AS reached
    FROM work.taken
),
numbered AS (
    SELECT
        *,
        sum(CASE WHEN start_date <= reached + :gap THEN 0 ELSE 1 END)
            OVER (PARTITION BY person_id, ingredient_id ORDER BY start_date) AS course
    FROM reaching
),
ranked AS (
    SELECT
        *,
        max(end_date) OVER whole AS course_end,
        max(CASE WHEN NOT end_inferred THEN end_date END) OVER whole AS recorded_end,
        first_value(indication_concept_id) OVER (
            PARTITION BY person_id, ingredient_id, course
            ORDER BY indication_concept_id IS NULL, start_date, indication_concept_id
        ) AS first_indication,
        row_number() OVER (
            PARTITION BY person_id, ingredient_id, course
            ORDER BY start_date, precision <> 'day', start_datetime NULLS LAST, drug_exposure_id, end_date
        ) AS position
    FROM numbered
    WINDOW whole AS (PARTITION BY person_id, ingredient_id, course)
),
reaction AS (
    SELECT concept_id, min(reaction_concept_id) AS reaction_concept_id FROM work.reaction GROUP BY concept_id
)
SELECT
    t.person_id, t.ingredient_id, t.start_date, t.course_end AS end_date, t.start_datetime,
    COALESCE(t.recorded_end < t.course_end, TRUE) AS end_inferred, t.precision, t.drug_exposure_id,
    COALESCE(r.reaction_concept_id, t.first_indication) AS indication_concept_id
FROM ranked AS t
LEFT JOIN reaction AS r ON r.concept_id = t.first_indication
WHERE t.position = 1
