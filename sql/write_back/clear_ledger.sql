-- Forgets what some runs wrote, once it has been removed.
DELETE FROM results.written_row WHERE run_id IN :run_ids
