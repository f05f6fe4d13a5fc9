-- Rows of adr_recoded_disease.
SELECT :run_id AS run_id, concept_id FROM work.recoded_disease
