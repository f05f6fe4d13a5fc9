-- An alert stands while its pair is a signal. A signal raises one when its Bayes factor first reaches the bound.
UPDATE results.alert AS alert
SET stands = NOT stands, withdrawn_at = CASE WHEN stands THEN :now END
WHERE stands <> EXISTS (
    SELECT 1 FROM results.all_adr_signal AS signal
    WHERE signal.run_id = :run_id AND signal.is_signal
        AND signal.drug_concept_id = alert.drug_concept_id AND signal.reaction_concept_id = alert.reaction_concept_id
);

INSERT INTO results.alert (
    drug_concept_id, drug_name, reaction_concept_id, reaction_name, raised_at, raised_by_run_id, log_bayes_factor, stands
)
SELECT drug_concept_id, drug_name, reaction_concept_id, reaction_name, :now, run_id, log_bayes_factor, TRUE
FROM results.all_adr_signal AS signal
WHERE run_id = :run_id AND is_signal AND log_bayes_factor >= :least AND NOT EXISTS (
    SELECT 1 FROM results.alert AS alert
    WHERE alert.drug_concept_id = signal.drug_concept_id AND alert.reaction_concept_id = signal.reaction_concept_id
)
