-- The observation periods of patients with any episode, as days since :epoch.
SELECT person_id, days_between(:epoch, start_date) AS start_day, days_between(:epoch, end_date) AS end_day
FROM work.period
WHERE person_id IN (SELECT person_id FROM work.fitted_episode)
ORDER BY person_id, start_date
