-- Sums by feature and group over patients, from which follow means, variances and errors clustered by patient.
-- s and n are the total and number of a patient's values in the group; all_s and all_n, in all groups.
-- Measurements are taken from their smallest value, the shift, which keeps the squares precise.
-- For a count, patients without a cell are absent here, and row_sums.sql has the sums that they add to.
WITH origin AS (
    SELECT feature_id, is_count, min(value) AS minimum, CASE WHEN is_count THEN 0 ELSE min(value) END AS shift
    FROM :group_cells AS c
    GROUP BY feature_id, is_count
),
written AS (
    SELECT
        c.feature_id, c.is_count, c.person_id, c.group_id,
        sum(c.value - o.shift) AS s,
        sum((c.value - o.shift) * (c.value - o.shift)) AS squares,
        CAST(count(*) AS DOUBLE) AS n,
        count(*) FILTER (WHERE c.value <> 0) AS nonzero,
        count(*) FILTER (WHERE c.value = o.minimum) AS lowest
    FROM :group_cells AS c
    JOIN origin AS o ON o.feature_id = c.feature_id
    GROUP BY c.feature_id, c.is_count, c.person_id, c.group_id
),
patient AS (
    SELECT feature_id, is_count, person_id, sum(s) AS all_s, sum(n) AS all_n
    FROM written
    GROUP BY feature_id, is_count, person_id
),
filled AS (
    SELECT
        p.feature_id, r.group_id, w.squares, w.nonzero, w.lowest, p.all_s,
        coalesce(w.s, 0) AS s,
        CASE WHEN p.is_count THEN r.n ELSE coalesce(w.n, 0) END AS n,
        CASE WHEN p.is_count THEN r.all_n ELSE p.all_n END AS all_n
    FROM patient AS p
    JOIN work.patient_rows AS r ON r.person_id = p.person_id
    LEFT JOIN written AS w ON w.feature_id = p.feature_id AND w.person_id = p.person_id AND w.group_id = r.group_id
),
summed AS (
    SELECT
        feature_id, group_id,
        sum(s) AS s, sum(n) AS n, sum(squares) AS squares, sum(nonzero) AS nonzero, sum(lowest) AS lowest,
        sum(s * s) AS s_s, sum(s * n) AS s_n, sum(n * n) AS n_n,
        sum(s * all_s) AS s_all_s, sum(s * all_n) AS s_all_n, sum(n * all_s) AS n_all_s, sum(n * all_n) AS n_all_n,
        count(*) FILTER (WHERE n > 0) AS patients,
        count(*) FILTER (WHERE n = all_n) AS only_here,
        sum(n / all_n) AS patient_share
    FROM filled
    GROUP BY feature_id, group_id
)
SELECT summed.*, o.minimum, o.shift
FROM summed
JOIN origin AS o ON o.feature_id = summed.feature_id
