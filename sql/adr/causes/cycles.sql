-- Courses, cut into their cycles: a dose that follows a brief exposure after a :pause starts the clock again.
-- A course known only to its stay had certainly begun by the end of it.
WITH doses AS (
    SELECT
        person_id, ingredient_id, start_date,
        MAX(end_date) AS end_date, BOOL_OR(end_inferred OR precision <> 'day') AS guessed
    FROM work.exposure
    GROUP BY person_id, ingredient_id, start_date
),
following AS (
    SELECT
        person_id, ingredient_id, start_date,
        MAX(end_date) OVER (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reached,
        LAG(NOT guessed AND days_between(start_date, end_date) < :brief) OVER in_order AS after_brief
    FROM doses
    WINDOW in_order AS (PARTITION BY person_id, ingredient_id ORDER BY start_date)
),
starts AS (
    SELECT person_id, ingredient_id, start_date, end_date AS course_end, CAST(NULL AS DATE) AS reached
    FROM work.treatment
    WHERE precision = 'day'
    UNION ALL
    SELECT t.person_id, t.ingredient_id, f.start_date, t.end_date, f.reached
    FROM following AS f
    JOIN work.treatment AS t ON t.person_id = f.person_id AND t.ingredient_id = f.ingredient_id
    WHERE t.precision = 'day' AND f.start_date > t.start_date AND f.start_date <= t.end_date
        AND f.after_brief AND days_between(f.reached, f.start_date) >= :pause
)
SELECT
    person_id, ingredient_id, start_date,
    COALESCE(LEAD(reached) OVER (PARTITION BY person_id, ingredient_id ORDER BY start_date), course_end) AS end_date
FROM starts
UNION ALL
SELECT person_id, ingredient_id, end_date, end_date FROM work.treatment WHERE precision = 'stay'
