-- The most often measured numeric features of the run's preferred matrix.
SELECT quality.*
FROM results.all_feature_quality AS quality
JOIN results.all_store AS matrix ON matrix.run_id = quality.run_id AND matrix.per = quality.per AND matrix.preferred
WHERE quality.run_id = :run_id AND quality.statistic = 'mean'
ORDER BY quality.observed DESC, quality.feature_id
LIMIT :most
