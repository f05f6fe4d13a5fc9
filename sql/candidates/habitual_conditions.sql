-- Conditions that this site recodes as a habit: once diagnosed, at half or more of the visits for something else.
WITH coded AS (
    SELECT DISTINCT e.person_id, e.concept_id, v.start_date
    FROM work.event AS e
    JOIN work.visit AS v ON v.person_id = e.person_id AND v.visit_occurrence_id = e.visit_occurrence_id
    WHERE e.domain = 'condition'
),
numbered AS (
    SELECT
        *,
        dense_rank() OVER (PARTITION BY person_id ORDER BY start_date DESC) - 1 AS later_visits,
        count(*) OVER (PARTITION BY person_id, start_date) = 1 AS is_alone,
        start_date > min(start_date) OVER (PARTITION BY person_id, concept_id) AS is_repeat
    FROM coded
),
tallied AS (
    SELECT
        concept_id,
        count(*) FILTER (WHERE is_repeat AND NOT is_alone) AS repeats,
        sum(CASE WHEN NOT is_repeat THEN later_visits WHEN is_alone THEN -1 ELSE 0 END) AS chances
    FROM numbered
    GROUP BY concept_id
)
SELECT concept_id
FROM tallied
WHERE repeats >= :least_repeats AND 2 * repeats >= chances
