-- The conditions, drugs, procedures and mentions found in the most rows of the run's preferred matrix.
SELECT quality.name, quality.domain, quality.nonzero / quality.row_count AS share
FROM results.all_feature_quality AS quality
JOIN results.all_store AS matrix ON matrix.run_id = quality.run_id AND matrix.per = quality.per AND matrix.preferred
WHERE quality.run_id = :run_id AND quality.domain IN ('condition', 'drug', 'procedure', 'mention')
ORDER BY quality.nonzero DESC, quality.feature_id
LIMIT :most
