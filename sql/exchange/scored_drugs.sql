-- The name of every drug that the main run scored.
SELECT DISTINCT drug_name FROM results.adr_signal WHERE drug_name IS NOT NULL
