-- A table's rows, without those that Sequela wrote back.
SELECT *
FROM (SELECT *, coalesce(fact.:source_value, '') AS marker FROM :target AS fact) AS marked
WHERE marker NOT IN :our_markers
