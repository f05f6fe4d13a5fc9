-- Rows of adr_control.
SELECT :run_id AS run_id, drug_concept_id, reaction_concept_id FROM work.control
