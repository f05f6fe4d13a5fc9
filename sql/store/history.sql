-- Cells for a person's use of care in each window: visits begun, by type, and nights in hospital; and how long
-- they had been observed at the index date. Nights stop at the window's last day, so a stay still going on
-- does not give away its length, and stays that overlap share their nights.
WITH visit AS (
    SELECT
        r.row_id, w.window_id, v.visit_concept_id, v.inpatient,
        days_between(r.index_date, v.start_date) >= w.first_day AS begun_here,
        GREATEST(days_between(r.index_date, v.start_date), w.first_day - 1) AS from_day,
        LEAST(days_between(r.index_date, v.end_date), w.last_day) AS to_day
    FROM work.store_row AS r
    JOIN work.visit AS v ON v.person_id = r.person_id
    JOIN work.store_window AS w
        ON days_between(r.index_date, v.start_date) <= w.last_day
        AND days_between(r.index_date, v.end_date) >= w.first_day
),
stay AS (
    SELECT
        row_id, window_id,
        to_day - GREATEST(from_day, max(to_day) OVER (
            PARTITION BY row_id, window_id ORDER BY from_day, to_day
            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        )) AS new_nights
    FROM visit
    WHERE inpatient
),
cell AS (
    SELECT row_id, window_id, COALESCE(visit_concept_id, 0) AS concept_id, 'visits' AS statistic, count(*) AS value
    FROM visit
    WHERE begun_here
    GROUP BY row_id, window_id, COALESCE(visit_concept_id, 0)
    UNION ALL
    SELECT row_id, window_id, 0, 'nights_in_hospital', sum(new_nights)
    FROM stay
    WHERE new_nights > 0
    GROUP BY row_id, window_id
    UNION ALL
    SELECT r.row_id, 0, 0, 'days_observed', min(days_between(p.start_date, r.index_date))
    FROM work.store_row AS r
    JOIN work.period AS p ON p.person_id = r.person_id AND p.start_date <= r.index_date
    -- A derived period ends at the last record, which a look-back must not give away.
    WHERE p.derived OR p.end_date >= r.index_date
    GROUP BY r.row_id
)
SELECT row_id, window_id, 'visit' AS domain, concept_id, 0 AS value_concept_id, statistic, value
FROM cell
