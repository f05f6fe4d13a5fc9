-- Which of some concepts the vocabulary has.
SELECT DISTINCT concept_id FROM cdm.concept WHERE concept_id IN :concept_ids
