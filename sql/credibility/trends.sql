-- The least-squares line through each lab test within each of :windows(person_id, start_date, end_date),
-- where it was measured on three days or more. `slope` is per day; `change` is from first to last test.
WITH point AS (
    SELECT
        span.person_id, span.start_date, span.end_date, lab.lab_concept_id, lab.unit, lab.lab_value,
        CAST(days_between(span.start_date, lab.lab_date) AS DOUBLE) AS lab_day
    FROM (SELECT DISTINCT person_id, start_date, end_date FROM :windows) AS span
    JOIN work.lab_day AS lab
        ON lab.person_id = span.person_id AND lab.lab_date BETWEEN span.start_date AND span.end_date
)

SELECT
    person_id, start_date, end_date, lab_concept_id, unit,
    COUNT(*) AS points,
    rounded(REGR_SLOPE(lab_value, lab_day), 9) AS slope,
    rounded(REGR_SLOPE(lab_value, lab_day) * (MAX(lab_day) - MIN(lab_day)), 6) AS change,
    rounded(REGR_R2(lab_value, lab_day), 9) AS r_squared
FROM point
GROUP BY person_id, start_date, end_date, lab_concept_id, unit
HAVING COUNT(*) >= 3
