-- Events and censorings by group and time, with the variance of log survival clustered by patient.
-- The variance is the sum of squares of the patients' influences, which is Greenwood's if each has one row.
-- A patient's influence is settled - remaining * drift: what their ended rows came to, less the drift so far
-- of each row still at risk. Its square is tracked through the changes at the times when rows end.
-- copies is how many of the rows at risk are one patient's, on average over those rows.
WITH exits AS (
    SELECT group_id, person_id, duration, sum(event) AS events, CAST(count(*) AS DOUBLE) AS n
    FROM work.timed_row
    WHERE duration IS NOT NULL AND event IS NOT NULL
    GROUP BY group_id, person_id, duration
),
risk AS (
    SELECT
        group_id, duration, sum(events) AS events, sum(n) AS n,
        sum(sum(n)) OVER (PARTITION BY group_id ORDER BY duration DESC) AS at_risk
    FROM exits
    GROUP BY group_id, duration
),
curve AS (
    SELECT
        *,
        coalesce(1 / nullif(at_risk - events, 0), 0) AS jump,
        sum(coalesce(events / at_risk / nullif(at_risk - events, 0), 0)) OVER (
            PARTITION BY group_id ORDER BY duration
        ) AS drift
    FROM risk
),
influence AS (
    SELECT
        e.group_id, e.duration, e.n,
        e.events * c.jump - e.n * c.drift AS added,
        sum(e.events * c.jump - e.n * c.drift) OVER (PARTITION BY e.group_id, e.person_id ORDER BY e.duration) AS settled,
        sum(e.n) OVER (PARTITION BY e.group_id, e.person_id ORDER BY e.duration DESC) - e.n AS remaining
    FROM exits AS e
    JOIN curve AS c ON c.group_id = e.group_id AND c.duration = e.duration
),
head_count AS (
    SELECT group_id, count(DISTINCT person_id) AS patients FROM exits GROUP BY group_id
),
change AS (
    SELECT
        group_id, duration,
        sum(added * (2 * settled - added)) AS settled_squared,
        sum(settled * remaining - (settled - added) * (remaining + n)) AS product,
        sum(n * (2 * remaining + n)) AS remaining_squared
    FROM influence
    GROUP BY group_id, duration
)
SELECT
    group_id, duration AS "time", events, n - events AS censored, patients,
    sum(remaining_squared) OVER (PARTITION BY group_id ORDER BY duration DESC) / at_risk AS copies,
    sum(settled_squared) OVER (PARTITION BY group_id ORDER BY duration)
    - 2 * drift * sum(product) OVER (PARTITION BY group_id ORDER BY duration)
    + drift * drift * (sum(remaining_squared) OVER (PARTITION BY group_id ORDER BY duration DESC) - remaining_squared)
        AS log_variance
FROM curve
JOIN change USING (group_id, duration)
JOIN head_count USING (group_id)
ORDER BY group_id, duration
