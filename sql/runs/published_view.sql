-- Shows the published main run of one result table. Changing `publication` switches all such views at once.
CREATE VIEW :view AS
SELECT stored.*
FROM :stored AS stored
WHERE stored.run_id = (SELECT run_id FROM results.publication WHERE name = 'main' AND step = :step)
