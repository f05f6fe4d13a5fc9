-- Every staged coding.
SELECT * FROM results.fhir_coding
