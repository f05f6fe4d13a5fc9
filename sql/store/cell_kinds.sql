-- The distinct features among counted cells, with the number of cells of each.
SELECT window_id, domain, concept_id, value_concept_id, statistic, count(*) AS cells
FROM work.store_cell
GROUP BY window_id, domain, concept_id, value_concept_id, statistic
