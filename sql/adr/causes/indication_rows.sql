-- Rows of adr_indication.
SELECT :run_id AS run_id, drug_concept_id, disease_concept_id, share FROM work.indication
