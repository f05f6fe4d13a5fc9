-- An empty list of the records that gave no CDM row.
SELECT record_id, item, exclusion AS reason FROM results.fhir_record WHERE FALSE
