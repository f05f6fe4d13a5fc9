-- The drugs and diseases in force on each record's day. A drug counts from the day after it starts, as
-- one started on the day of a symptom is often its treatment. So does a disease that is itself a
-- reaction, or it would give away what happened that day.
WITH span AS (
    SELECT
        person_id, ingredient_id AS parent_id, TRUE AS is_drug,
        start_date + 1 AS first_date, end_date + :risk_days AS last_date
    FROM work.treatment
    UNION ALL
    SELECT
        person_id, concept_id, FALSE,
        start_date + CASE WHEN concept_id IN (SELECT reaction_concept_id FROM work.reaction) THEN 1 ELSE 0 END,
        end_date + :disease_days
    FROM work.diagnosis
)

SELECT DISTINCT record.record_id, span.parent_id, span.is_drug
FROM work.day_record AS record
JOIN span
    ON span.person_id = record.person_id AND record.record_date BETWEEN span.first_date AND span.last_date
