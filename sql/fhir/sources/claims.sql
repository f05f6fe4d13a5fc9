-- This load's patients, their rivals, and the other records whose key is claimed for several owners.
WITH claim AS (
    SELECT part_id, resource_key, version_number, traits, owner
    FROM work.fhir_rival
    WHERE traits IS NOT NULL
        OR (
            owner IS NOT NULL
            AND resource_key IN (
                SELECT resource_key FROM work.fhir_rival GROUP BY resource_key HAVING MIN(owner) <> MAX(owner)
            )
        )
    UNION
    SELECT part_id, resource_key, version_number, detail, patient_key
    FROM results.fhir_record
    WHERE load_id = :load_id AND kind = 'person' AND item = 0
)
SELECT claim.*, part.load_id, part.variant
FROM claim
JOIN results.fhir_part AS part ON part.part_id = claim.part_id
