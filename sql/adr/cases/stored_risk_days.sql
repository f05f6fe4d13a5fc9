-- The longest risk window of a run's model, if it has one.
SELECT risk_days FROM results.all_adr_fit WHERE run_id = :run_id
