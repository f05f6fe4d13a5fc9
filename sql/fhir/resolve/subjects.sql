-- Each key by which a record can name a person in scope. An identifier that two patients share names nobody.
WITH own_alias AS (
    SELECT DISTINCT alias.row_key, person.variant, person.person_id
    FROM results.fhir_record AS alias
    JOIN work.fhir_person AS person ON person.record_id = alias.record_id AND person.item = 0
    WHERE alias.kind = 'alias'
),
contested AS (
    SELECT row_key, variant
    FROM results.fhir_record
    WHERE NOT superseded AND kind IN ('alias', 'person') AND row_key IN (SELECT row_key FROM own_alias)
    GROUP BY row_key, variant
    HAVING MIN(resource_key) <> MAX(resource_key)
)
SELECT patient_key, variant, person_id FROM work.fhir_person
UNION
SELECT row_key, variant, person_id
FROM own_alias
WHERE NOT EXISTS (
    SELECT 1 FROM contested WHERE contested.row_key = own_alias.row_key AND contested.variant = own_alias.variant
)
