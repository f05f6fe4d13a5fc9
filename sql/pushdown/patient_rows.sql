-- How many rows each patient has in each group, and in all groups.
SELECT
    person_id, group_id, CAST(count(*) AS DOUBLE) AS n,
    CAST(sum(count(*)) OVER (PARTITION BY person_id) AS DOUBLE) AS all_n
FROM work.row_group
GROUP BY person_id, group_id
