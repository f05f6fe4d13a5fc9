-- For each part that has no patients to go by, the variant that holds most of what it names; -1 on a tie.
WITH named AS (
    SELECT DISTINCT part_id, COALESCE(patient_key, resource_key) AS row_key
    FROM results.fhir_record
    WHERE part_id IN (SELECT part_id FROM work.fhir_homeless) AND piece = 0
),
fit AS (
    SELECT
        named.part_id,
        held.variant,
        RANK() OVER (PARTITION BY named.part_id ORDER BY COUNT(DISTINCT named.row_key) DESC) AS standing
    FROM named
    JOIN results.fhir_record AS held ON held.row_key = named.row_key
    WHERE held.variant >= 0 AND held.part_id NOT IN (SELECT part_id FROM work.fhir_homeless)
    GROUP BY named.part_id, held.variant
)
SELECT part_id, CASE WHEN COUNT(*) = 1 THEN MIN(variant) ELSE -1 END AS variant
FROM fit
WHERE standing = 1
GROUP BY part_id
