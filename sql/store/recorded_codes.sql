-- The distinct source codes of conditions.
SELECT DISTINCT vocabulary_id, code FROM work.store_source_code
