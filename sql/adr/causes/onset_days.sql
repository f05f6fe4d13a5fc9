-- The onsets of one :kind of cause in patients with any episode, as days since :epoch. Open ends are :never.
SELECT
    cause_id, partner_id, person_id,
    days_between(:epoch, start_date) AS start_day,
    COALESCE(days_between(:epoch, end_date), :never) AS end_day,
    COALESCE(days_between(:epoch, next_start_date), :never) AS next_start_day
FROM work.onset
WHERE kind = :kind AND person_id IN (SELECT person_id FROM work.fitted_episode)
ORDER BY cause_id, partner_id, person_id, start_date
