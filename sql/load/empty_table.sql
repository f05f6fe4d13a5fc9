-- Removes every row of a table, and what earlier loads of it had counted and set aside.
DELETE FROM :target;
DELETE FROM results.record_count WHERE record_type = :record_type AND run_id < :run_id;
DELETE FROM results.rejected_record WHERE record_type = :record_type AND run_id < :run_id;
