-- Forgets what every code stood for.
DELETE FROM results.fhir_code_map
