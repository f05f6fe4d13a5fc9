-- How far each type has been read from one server.
SELECT resource_type, min(read_until) AS read_until
FROM results.fhir_cursor
WHERE server = :server AND selection = :selection
GROUP BY resource_type
