-- A pair's cases that are dated to the day, by days since the course or cycle began, and how many the drug caused.
WITH dated AS (
    SELECT
        least(days_between(coalesce(scored.cycle_start_date, scored.exposure_start_date), scored.event_date), :longest) AS day,
        scored.probability
    FROM results.adr_case AS scored
    JOIN results.adr_episode AS episode ON episode.episode_id = scored.episode_id
    WHERE scored.drug_concept_id = :drug AND scored.reaction_concept_id = :reaction
        AND episode.reaction_concept_id = :reaction AND episode.precision = 'day'
        AND scored.event_date >= scored.exposure_start_date
)
SELECT day, count(*) AS cases, rounded(sum(probability), 6) AS caused FROM dated GROUP BY day ORDER BY day
