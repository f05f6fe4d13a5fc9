-- The pairs of drugs that interact in a run's model.
SELECT DISTINCT cause_id, partner_id FROM results.all_adr_model WHERE run_id = :run_id AND kind = 'interaction'
