-- Deletes the cursors that are about to be written again.
DELETE FROM results.fhir_cursor WHERE server = :server AND selection = :selection AND resource_type IN :types
