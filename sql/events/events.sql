-- Dated events: every usable fact of a person in scope, with its visit, end and the precision of its date.
WITH placed AS (
    SELECT
        fact.*,
        own.visit_occurrence_id AS own_visit_id,
        own.start_date AS stay_start,
        own.end_date AS stay_end,
        detail.precision AS stated_precision,
        detail.end_inferred AS stated_end_inferred,
        detail.indication_concept_id,
        -- A diagnosis coded for the whole stay says nothing of the day on which it began.
        fact.domain = 'condition' AND detail.precision IS NULL AND own.end_date > own.start_date AND (
            (fact.start_date = own.start_date AND fact.end_date = own.end_date)
            OR (fact.start_date IN (own.start_date, own.end_date) AND fact.type_concept_id IN :billing_types)
            OR (fact.start_date = own.end_date AND coalesce(fact.type_concept_id, 0) IN :discharge_dated_types)
        ) AS dated_by_stay
    FROM :recorded AS fact
    JOIN work.subject AS subject ON subject.person_id = fact.person_id
    LEFT JOIN work.visit AS own
        ON own.person_id = fact.person_id AND own.visit_occurrence_id = fact.visit_occurrence_id
    LEFT JOIN results.fact_detail AS detail
        ON detail.source_id = fact.source_id AND detail.person_id = fact.person_id
        AND detail.source_table = fact.source_table
)
SELECT
    placed.person_id,
    domain,
    concept_id,
    source_table,
    source_id,
    CASE WHEN dated_by_stay THEN stay_start ELSE start_date END AS start_date,
    start_datetime,
    CASE WHEN dated_by_stay THEN stay_end ELSE last_day END AS end_date,
    domain IN ('drug', 'condition')
        AND (coalesce(stated_end_inferred, FALSE) OR NOT coalesce(end_date >= start_date, FALSE)) AS end_inferred,
    CASE WHEN dated_by_stay THEN 'stay' ELSE coalesce(stated_precision, 'day') END AS precision,
    coalesce(own_visit_id, by_day.visit_occurrence_id) AS visit_occurrence_id,
    by_day.visit_occurrence_id IS NOT NULL AS visit_assigned,
    type_concept_id,
    -- NaN and infinity are not measurements.
    CASE WHEN abs(value_as_number) < 1e308 THEN value_as_number END AS value_as_number,
    value_as_concept_id,
    operator_concept_id,
    unit_concept_id,
    unit_source_value,
    range_low,
    range_high,
    indication_concept_id
FROM placed
LEFT JOIN work.visit_by_day AS by_day
    ON by_day.person_id = placed.person_id
    AND by_day.day = CASE
        WHEN own_visit_id IS NULL AND coalesce(stated_precision, 'day') = 'day' THEN placed.start_date
    END
-- A fact needs a concept and a date. Naming `by_day` keeps this test after the joins. Before them, DuckDB
-- guesses that it leaves few facts, and hashes those in place of the visits.
WHERE CASE WHEN concept_id IS NOT NULL THEN coalesce(by_day.day, placed.start_date) END IS NOT NULL
