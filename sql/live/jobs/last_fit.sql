-- When the published model was fitted or a refit was last tried, whichever is later.
SELECT GREATEST(
    (SELECT MAX(submitted_at) FROM results.job),
    (SELECT started_at FROM results.run WHERE run_id = :run_id)
) AS fitted_at
