-- For each drug and reaction, the share of episodes in a course after which it was stopped: it ended within three
-- days, more often than the drug's courses do at that length. Pairs in which that may be chance are left out.
WITH during AS (
    SELECT
        t.ingredient_id, e.reaction_concept_id, days_between(t.start_date, e.event_date) AS day,
        CASE WHEN days_between(e.event_date, t.end_date) <= 2 THEN 1 ELSE 0 END AS ended
    FROM work.fitted_episode AS e
    JOIN work.treatment AS t ON t.person_id = e.person_id AND e.event_date BETWEEN t.start_date AND t.end_date
),
days AS (
    SELECT ingredient_id, days_between(start_date, end_date) AS day, 1 AS ends FROM work.treatment
    UNION ALL
    SELECT ingredient_id, day, 0 FROM during
),
usual AS (
    SELECT
        ingredient_id, day,
        CAST(SUM(SUM(ends)) OVER (PARTITION BY ingredient_id ORDER BY day RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING) AS DOUBLE)
            / SUM(SUM(ends)) OVER (PARTITION BY ingredient_id ORDER BY day DESC) AS chance
    FROM days
    GROUP BY ingredient_id, day
)
SELECT d.ingredient_id AS drug_concept_id, d.reaction_concept_id, rounded(AVG(d.ended - u.chance), 6) AS share
FROM during AS d
JOIN usual AS u ON u.ingredient_id = d.ingredient_id AND u.day = d.day
GROUP BY d.ingredient_id, d.reaction_concept_id
HAVING rounded(SUM(d.ended - u.chance) - :z * SQRT(1 + SUM(u.chance * (1 - u.chance))), 6) > 0
