-- Codes known only by their source value, in the form that registers them as local concepts.
SELECT DISTINCT
    domain || '_source_value' AS vocabulary_id,
    trim(source_value) AS concept_code,
    CAST(NULL AS TEXT) AS concept_name,
    upper(left(domain, 1)) || substring(domain, 2) AS domain_id
FROM work.coding
WHERE concept_id = local_concept_id(domain || '_source_value', trim(source_value))
