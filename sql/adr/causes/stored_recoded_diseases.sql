-- The diseases whose repeats a run took apart from their first records.
SELECT concept_id FROM results.all_adr_recoded_disease WHERE run_id = :run_id
