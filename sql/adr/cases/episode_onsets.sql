-- Each episode with the onsets near it of the causes in its reaction's model. Days count from the onset.
-- A later onset ends an earlier one, except that a drug's earlier course may still be acting.
-- An episode that is not dated to the day has a first and a last possible day.
WITH episodes AS (
    SELECT
        episode_id, person_id, reaction_concept_id, event_date,
        CASE WHEN precision = 'day' THEN event_date ELSE end_date END AS last_date
    FROM work.reaction_episode
)
SELECT
    e.episode_id, e.reaction_concept_id, o.kind, o.cause_id, o.partner_id,
    days_between(o.start_date, e.event_date) AS first_day,
    days_between(o.start_date, e.last_date) AS last_day,
    days_between(o.start_date, o.end_date) AS end_day,
    CASE WHEN o.kind <> 'drug' THEN days_between(o.start_date, o.next_start_date) END AS next_day
FROM episodes AS e
JOIN work.onset AS o ON o.person_id = e.person_id
WHERE days_between(o.start_date, e.last_date) >= :first_day
    AND (o.end_date IS NULL OR days_between(o.end_date, e.event_date) <= :last_day_after_stop)
    AND (o.kind = 'drug' OR o.next_start_date IS NULL OR e.event_date < o.next_start_date)
    -- As a plain join, this lets the planner pair every onset with every reaction first.
    AND EXISTS (
        SELECT 1 FROM results.all_adr_model AS t
        WHERE t.run_id = :run_id AND t.reaction_concept_id = e.reaction_concept_id
            AND t.kind = o.kind AND t.cause_id = o.cause_id AND t.partner_id = o.partner_id
    )
