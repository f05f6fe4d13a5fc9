-- Cells for how each visit ended: length of stay, death, and readmission. An admission on the day of discharge
-- is a transfer. Readmission is 0 only for someone who was alive and observed for the whole 30 days.
WITH stay AS (
    SELECT r.row_id, v.person_id, v.start_date, v.end_date, v.inpatient, s.death_date
    FROM work.store_row AS r
    JOIN work.visit AS v ON v.person_id = r.person_id AND v.visit_occurrence_id = r.visit_occurrence_id
    JOIN work.subject AS s ON s.person_id = r.person_id
),
follow_up AS (
    SELECT
        s.row_id,
        count(later.person_id) > 0 AS readmitted,
        count(p.person_id) > 0 AND COALESCE(s.death_date > s.end_date + 30, TRUE) AS followed
    FROM stay AS s
    LEFT JOIN work.visit AS later
        ON later.person_id = s.person_id AND later.inpatient
        AND later.start_date BETWEEN s.end_date + 1 AND s.end_date + 30
    LEFT JOIN work.period AS p
        ON p.person_id = s.person_id AND p.start_date <= s.end_date AND p.end_date >= s.end_date + 30
    WHERE s.inpatient
    GROUP BY s.row_id, s.death_date, s.end_date
),
cell AS (
    SELECT row_id, 'length_of_stay' AS statistic, days_between(start_date, end_date) AS value
    FROM stay
    WHERE end_date >= start_date
    UNION ALL
    SELECT row_id, 'died_in_visit', 1 FROM stay WHERE death_date BETWEEN start_date AND end_date
    UNION ALL
    SELECT row_id, 'readmitted', CASE WHEN readmitted THEN 1 ELSE 0 END FROM follow_up WHERE readmitted OR followed
)
SELECT row_id, 0 AS window_id, 'outcome' AS domain, 0 AS concept_id, 0 AS value_concept_id, statistic, value
FROM cell
