-- The recorded concepts that are one of the given LOINC codes, by their own code or by a source code.
SELECT concept_id, concept_code AS code FROM work.concept WHERE vocabulary_id = 'LOINC' AND concept_code IN :codes
UNION
SELECT concept_id, code FROM work.concept_source WHERE COALESCE(vocabulary_id, 'LOINC') = 'LOINC' AND code IN :codes
