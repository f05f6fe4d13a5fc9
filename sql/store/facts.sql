-- Each event, once for every store row and window that it falls in. Drugs come as ingredients.
-- An event with a vague date (a stay, a month, a year) is placed on the last day it could have happened,
-- so a window never holds something that was still to come. A drug falls in every window that it overlaps.
WITH record AS (
    SELECT
        e.person_id, e.visit_occurrence_id, e.domain, e.concept_id, COALESCE(e.source_id, 0) AS source_id,
        e.start_date, e.start_datetime, e.end_date, e.precision,
        e.value_as_number, e.answer_concept_id, e.is_denial, e.operator_concept_id, u.unit_id
    FROM :events AS e
    LEFT JOIN work.unit AS u
        ON u.unit_concept_id = COALESCE(e.unit_concept_id, 0)
        AND u.unit_source_value = COALESCE(e.unit_source_value, '')
    WHERE e.domain <> 'drug' AND e.domain IN :domains
    UNION ALL
    SELECT
        person_id, visit_occurrence_id, 'drug', ingredient_id, COALESCE(drug_exposure_id, 0),
        start_date, start_datetime, end_date, precision,
        CAST(NULL AS DOUBLE), CAST(NULL AS BIGINT), FALSE, CAST(NULL AS BIGINT), CAST(NULL AS INTEGER)
    FROM work.exposure
    WHERE 'drug' IN :domains
),
linked AS (
    SELECT
        r.row_id, e.domain, e.concept_id, e.source_id, e.start_datetime, e.precision,
        e.value_as_number, e.answer_concept_id, e.is_denial, e.operator_concept_id, e.unit_id,
        days_between(COALESCE(r.index_date, e.start_date), CASE e.precision
            WHEN 'stay' THEN COALESCE(e.end_date, e.start_date)
            WHEN 'month' THEN CAST(date_trunc('month', e.start_date) + INTERVAL 1 MONTH AS DATE) - 1
            WHEN 'year' THEN CAST(date_trunc('year', e.start_date) + INTERVAL 1 YEAR AS DATE) - 1
            ELSE e.start_date
        END) AS known_day,
        CASE WHEN e.domain = 'drug' THEN days_between(r.index_date, e.end_date) END AS end_day
    FROM record AS e
    JOIN work.store_row AS r
        ON r.person_id = e.person_id AND (NOT :by_visit OR r.visit_occurrence_id = e.visit_occurrence_id)
)
SELECT
    l.row_id, w.window_id, l.domain, l.concept_id, l.source_id,
    l.answer_concept_id AS value_concept_id, l.is_denial,
    CASE WHEN abs(l.value_as_number) < :largest_value THEN l.value_as_number END AS value,
    l.unit_id,
    CASE
        WHEN l.operator_concept_id IN (4171756, 4171754) THEN -1  -- <, <=
        WHEN l.operator_concept_id IN (4172704, 4171755) THEN 1  -- >, >=
        ELSE 0
    END AS bound,
    l.precision = 'day' AS dated,
    l.known_day + COALESCE(
        (date_part('hour', l.start_datetime) * 3600 + date_part('minute', l.start_datetime) * 60
            + floor(date_part('second', l.start_datetime))) / CAST(86400 AS DOUBLE),
        0
    ) AS moment
FROM linked AS l
-- The equality finds the one bin of an event without trying them all. A drug may span many, and tries all.
JOIN work.store_bin AS w
    ON w.bin = CASE
        WHEN :bin_days IS NULL OR l.domain = 'drug' THEN :any_bin
        ELSE CAST(floor(CAST(l.known_day - :bin_edge AS DOUBLE) / :bin_days) AS INTEGER)
    END
    AND l.known_day <= w.last_day AND GREATEST(l.known_day, l.end_day) >= w.first_day
