-- The batches' moments added up, in the order of their array.
SELECT SUM(amount) AS amount FROM work.batch_moment GROUP BY slot ORDER BY slot
