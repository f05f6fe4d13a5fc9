-- The episodes to learn from, as days since :epoch.
SELECT
    reaction_concept_id, person_id, days_between(:epoch, event_date) AS day,
    days_between(:epoch, merges_until) AS last_merged_day, recorded_days, exact, of_stay, from_lab
FROM work.fitted_episode
ORDER BY reaction_concept_id, person_id, event_date, exact, of_stay, from_lab
