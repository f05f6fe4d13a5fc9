-- The source name that one server's data were loaded under.
SELECT min(source_name) FROM results.fhir_server WHERE server = :server
