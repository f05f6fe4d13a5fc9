-- For each episode and cause, the sum of the stored terms whose windows hold the episode.
-- For an episode that is not dated to the day, a term counts by the share of its possible days that it holds.
WITH terms AS (
    SELECT * FROM results.all_adr_model WHERE run_id = :run_id
),
causes AS (
    SELECT
        reaction_concept_id, kind, cause_id, partner_id,
        MIN(first_day) AS first_day, MAX(last_day_after_stop) AS last_day_after_stop
    FROM terms
    GROUP BY reaction_concept_id, kind, cause_id, partner_id
),
episodes AS (
    SELECT
        episode_id, person_id, reaction_concept_id, event_date,
        CASE WHEN precision = 'day' THEN event_date ELSE end_date END AS last_date
    FROM work.reaction_episode
),
-- Days are counted from the cause's start.
met AS (
    SELECT
        e.episode_id, c.reaction_concept_id, c.kind, c.cause_id, c.partner_id,
        days_between(o.start_date, e.event_date) AS first_day,
        days_between(o.start_date, e.last_date) AS last_day,
        days_between(o.start_date, o.end_date) AS end_day,
        days_between(o.start_date, o.next_start_date) AS next_day
    FROM episodes AS e
    JOIN work.onset AS o ON o.person_id = e.person_id
    JOIN causes AS c
        ON c.reaction_concept_id = e.reaction_concept_id
        AND c.kind = o.kind AND c.cause_id = o.cause_id AND c.partner_id = o.partner_id
    WHERE days_between(o.start_date, e.last_date) >= c.first_day
        AND (o.end_date IS NULL OR days_between(o.end_date, e.event_date) <= c.last_day_after_stop)
        AND (o.next_start_date IS NULL OR e.event_date < o.next_start_date)
),
held AS (
    SELECT
        m.episode_id, m.kind, m.cause_id, m.partner_id, t.added, t.scaled, t.credited, t.low, t.high,
        -- LEAST and GREATEST pass over NULL, which stands for no limit.
        CAST(
            1 + LEAST(m.last_day, t.last_day, m.end_day + t.last_day_after_stop, m.next_day - 1)
            - GREATEST(m.first_day, t.first_day, m.end_day + NULLIF(t.first_day_after_stop, 0))
            AS DOUBLE
        ) / (1 + m.last_day - m.first_day) AS share
    FROM met AS m
    JOIN terms AS t
        ON t.reaction_concept_id = m.reaction_concept_id
        AND t.kind = m.kind AND t.cause_id = m.cause_id AND t.partner_id = m.partner_id
    WHERE t.first_day <= m.last_day AND (t.last_day IS NULL OR t.last_day >= m.first_day)
)
SELECT
    episode_id, kind, cause_id, partner_id,
    rounded(SUM(added * share), 9) AS added, rounded(SUM(scaled * share), 9) AS scaled,
    MAX(credited) AS credited, MIN(low) AS low, MAX(high) AS high
FROM held
WHERE share > 0
GROUP BY episode_id, kind, cause_id, partner_id
