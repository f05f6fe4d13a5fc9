-- The run whose store is published under a name.
SELECT run_id FROM results.publication WHERE name = :name AND step = 'store'
