-- The onset window that this run learned for each pair.
SELECT drug_concept_id, reaction_concept_id, onset_start_day, onset_end_day, days_after_stop
FROM results.all_adr_signal
WHERE run_id = :run_id AND onset_start_day IS NOT NULL
