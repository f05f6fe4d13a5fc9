-- The periods on the line of days, in order.
SELECT stratum, first_position, stop_position
FROM work.baseline_period
ORDER BY first_position
