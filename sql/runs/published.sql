-- The run published under a name, for one step.
SELECT run_id FROM results.publication WHERE name = :name AND step = :step
