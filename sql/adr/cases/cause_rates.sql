-- For each episode and cause, the sum of the stored terms whose windows hold the episode.
-- Of a drug's several courses, the strongest counts.
-- For an episode that is not dated to the day, a term counts by the share of its possible days that it holds.
WITH held AS (
    SELECT
        m.episode_id, m.kind, m.cause_id, m.partner_id, t.added, t.scaled, t.credited, t.low, t.high,
        CASE WHEN m.kind = 'drug' THEN m.first_day ELSE 0 END AS course,
        -- LEAST and GREATEST pass over NULL, which stands for no limit.
        CAST(
            1 + LEAST(m.last_day, t.last_day, m.end_day + t.last_day_after_stop, m.next_day - 1)
            - GREATEST(m.first_day, t.first_day, m.end_day + NULLIF(t.first_day_after_stop, 0))
            AS DOUBLE
        ) / (1 + m.last_day - m.first_day) AS share
    FROM work.episode_onset AS m
    JOIN results.all_adr_model AS t
        ON t.reaction_concept_id = m.reaction_concept_id
        AND t.kind = m.kind AND t.cause_id = m.cause_id AND t.partner_id = m.partner_id
    WHERE t.run_id = :run_id AND t.first_day <= m.last_day AND (t.last_day IS NULL OR t.last_day >= m.first_day)
),
courses AS (
    SELECT
        episode_id, kind, cause_id, partner_id, SUM(added * share) AS added, SUM(scaled * share) AS scaled,
        MAX(credited) AS credited, MIN(low) AS low, MAX(high) AS high
    FROM held
    WHERE share > 0
    GROUP BY episode_id, kind, cause_id, partner_id, course
)
SELECT
    episode_id, kind, cause_id, partner_id, rounded(MAX(added), 9) AS added, rounded(MAX(scaled), 9) AS scaled,
    MAX(credited) AS credited, MIN(low) AS low, MAX(high) AS high
FROM courses
GROUP BY episode_id, kind, cause_id, partner_id
