-- What the worker follows: the published run, the last run that read notes, and the last opinion.
SELECT
    (SELECT run_id FROM results.publication WHERE name = :name AND step = 'adr') AS run_id,
    (SELECT MAX(run_id) FROM results.run_step WHERE step = 'notes') AS notes_run_id,
    (SELECT COALESCE(MAX(opinion_id), 0) FROM results.expert_opinion) AS last_opinion_id
