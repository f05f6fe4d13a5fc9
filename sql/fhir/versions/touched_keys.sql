-- The keys of the Medications and identifiers that this load touched.
SELECT DISTINCT row_key FROM work.fhir_touched WHERE row_key IS NOT NULL
