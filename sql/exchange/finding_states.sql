-- How many findings are in each state, for one server.
SELECT state, count(*) AS findings FROM results.sent_finding WHERE server = :server GROUP BY state
