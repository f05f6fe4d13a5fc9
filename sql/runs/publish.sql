-- Points readers of one name and step at a new run.
DELETE FROM results.publication WHERE name = :name AND step = :step;

INSERT INTO results.publication (name, step, run_id) VALUES (:name, :step, :run_id)
