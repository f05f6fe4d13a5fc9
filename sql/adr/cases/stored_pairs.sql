-- What scoring a case needs of a run's signals.
SELECT
    drug_concept_id, reaction_concept_id, belief, probability, plausibility, onset_end_day, days_after_stop,
    tied_disease_concept_id
FROM results.all_adr_signal
WHERE run_id = :run_id
