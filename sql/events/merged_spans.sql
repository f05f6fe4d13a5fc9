-- Joins each person's spans of one concept wherever the next starts at most :gap days after the last ends.
WITH ordered AS (
    SELECT
        person_id,
        :concept,
        start_date,
        end_date,
        days_between(
            max(end_date) OVER (
                PARTITION BY person_id, :concept
                ORDER BY start_date, end_date
                ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            ),
            start_date
        ) AS days_after_last
    FROM :spans AS spans
),
numbered AS (
    SELECT
        *,
        -- The default frame takes in ties, so equal spans share a number in whatever order they come.
        sum(CASE WHEN days_after_last <= :gap THEN 0 ELSE 1 END) OVER (
            PARTITION BY person_id, :concept ORDER BY start_date, end_date
        ) AS span_number
    FROM ordered
)
SELECT
    person_id,
    :concept,
    min(start_date) AS start_date,
    max(end_date) AS end_date,
    count(*) AS spans,
    CAST(sum(CASE WHEN days_after_last BETWEEN 2 AND :gap THEN days_after_last - 1 ELSE 0 END) AS BIGINT) AS gap_days
FROM numbered
GROUP BY person_id, :concept, span_number
