-- The sums of group_sums.sql that hold no value, for a feature that every row has.
SELECT
    group_id, sum(n) AS n, sum(n * n) AS n_n, sum(n * all_n) AS n_all_n, count(*) AS patients,
    count(*) FILTER (WHERE n = all_n) AS only_here, sum(n / all_n) AS patient_share
FROM work.patient_rows
GROUP BY group_id
ORDER BY group_id
