-- Records read, kept and set aside, by type.
WITH counted AS (
    SELECT record_type, CAST(sum(records_read) AS BIGINT) AS records
    FROM results.record_count
    WHERE run_id >= :since_run
    GROUP BY record_type
),
rejected AS (
    SELECT record_type, count(*) AS records
    FROM results.rejected_record
    WHERE run_id >= :since_run
    GROUP BY record_type
)
SELECT
    counted.record_type,
    counted.records AS "read",
    counted.records - coalesce(rejected.records, 0) AS kept,
    coalesce(rejected.records, 0) AS set_aside
FROM counted
LEFT JOIN rejected ON rejected.record_type = counted.record_type
