-- Episodes of each reaction in the risk window of people's first course of an ingredient, and in as many
-- days just before it. Both windows are cut to the shorter of the observed times on either side.
WITH courses AS (
    SELECT
        person_id,
        ingredient_id,
        start_date,
        end_date,
        precision,
        ROW_NUMBER() OVER (PARTITION BY person_id, ingredient_id ORDER BY start_date, end_date) AS place
    FROM work.treatment
),

windows AS (
    SELECT
        c.person_id,
        c.ingredient_id,
        c.start_date,
        LEAST(
            days_between(c.start_date, c.end_date) + 1 + :risk_days,
            days_between(c.start_date, p.end_date) + 1,
            days_between(p.start_date, c.start_date)
        ) AS days
    FROM courses AS c
    INNER JOIN work.baseline_period AS p
        ON p.person_id = c.person_id AND c.start_date BETWEEN p.start_date AND p.end_date
    WHERE c.place = 1 AND c.precision = 'day'
)

SELECT
    w.ingredient_id AS drug_concept_id,
    e.reaction_concept_id,
    COUNT(*) FILTER (WHERE e.event_date >= w.start_date) AS cases,
    COUNT(*) FILTER (WHERE e.event_date < w.start_date) AS cases_before
FROM windows AS w
INNER JOIN work.baseline_episode AS e
    ON e.person_id = w.person_id AND days_between(w.start_date, e.event_date) BETWEEN -w.days AND w.days - 1
GROUP BY w.ingredient_id, e.reaction_concept_id
HAVING COUNT(*) FILTER (WHERE e.event_date >= w.start_date) >= :min_cases
