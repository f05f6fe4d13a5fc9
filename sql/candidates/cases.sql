-- Each episode with each ingredient taken that day or ended within :risk_days before, under its latest course.
-- An episode that is not dated to the day goes with whatever was taken on any day that it could have begun.
WITH paired AS (
    SELECT
        e.episode_id, e.person_id, e.reaction_concept_id, e.event_date, t.ingredient_id, t.drug_exposure_id,
        t.start_date, t.end_date,
        row_number() OVER (PARTITION BY e.episode_id, t.ingredient_id ORDER BY t.start_date DESC) AS recency
    FROM work.reaction_episode AS e
    JOIN work.treatment AS t
        ON t.person_id = e.person_id
        AND t.start_date <= CASE WHEN e.precision = 'day' THEN e.event_date ELSE e.end_date END
        AND t.end_date + :risk_days >= e.event_date
)
SELECT
    episode_id, person_id, reaction_concept_id, event_date, ingredient_id AS drug_concept_id, drug_exposure_id,
    start_date AS exposure_start_date, end_date AS exposure_end_date
FROM paired
WHERE recency = 1
