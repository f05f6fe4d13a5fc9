-- How many rows of one table have an id that is in work.leaving.
SELECT count(*) AS row_count FROM :target AS target WHERE :id IN (SELECT row_id FROM work.leaving)
