-- Drops what earlier loads recorded about the files that this load read again.
DELETE FROM results.rejected_record
WHERE run_id < :run_id AND source IN (SELECT source FROM results.record_count WHERE run_id = :run_id);

DELETE FROM results.record_count
WHERE run_id < :run_id AND source IN (SELECT source FROM results.record_count WHERE run_id = :run_id)
