-- The indications that a run learned.
SELECT drug_concept_id, disease_concept_id, share FROM results.all_adr_indication WHERE run_id = :run_id
