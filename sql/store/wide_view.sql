-- A view with one row for each row of a published matrix. The caller adds a column for each feature.
CREATE VIEW :view AS
SELECT r.row_id, r.person_id, r.visit_occurrence_id, r.index_date
FROM results.all_store_row AS r
JOIN results.publication AS p ON p.run_id = r.run_id AND p.name = :name AND p.step = 'store'
LEFT JOIN :cells AS c ON c.run_id = r.run_id AND c.row_id = r.row_id
WHERE r.per = :per
GROUP BY r.row_id, r.person_id, r.visit_occurrence_id, r.index_date
