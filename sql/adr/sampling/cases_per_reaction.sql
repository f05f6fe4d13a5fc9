-- The last place that each reaction can keep, with no more than :most_patients in all; NULL if all fit.
WITH patients AS (
    SELECT MIN(place) AS place FROM work.case_place GROUP BY person_id
),
totals AS (
    SELECT place, SUM(COUNT(*)) OVER (ORDER BY place) AS patients FROM patients GROUP BY place
)
SELECT MIN(GREATEST(place - 1, 1)) AS cases FROM totals WHERE patients > :most_patients
