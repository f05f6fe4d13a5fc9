-- The features of one matrix that vary and that enough rows have, with their distributions.
SELECT f.*, q.observed, q.nonzero, q.mean, q.sd, q.minimum, q.maximum
FROM results.all_feature_quality AS q
JOIN results.all_feature AS f ON f.run_id = q.run_id AND f.feature_id = q.feature_id
WHERE q.run_id = :run_id AND q.per = :per AND q.nonzero >= :least_rows AND q.maximum > q.minimum
