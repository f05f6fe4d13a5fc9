-- A row of fhir_server, unless the server has one.
SELECT :server AS server, :source_name AS source_name
WHERE NOT EXISTS (SELECT 1 FROM results.fhir_server WHERE server = :server)
