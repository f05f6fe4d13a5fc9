-- Whether any key stands for two different things, or any source has been split off before.
SELECT
    EXISTS (SELECT 1 FROM results.fhir_part WHERE variant <> 0)
    OR EXISTS (
        SELECT 1
        FROM work.fhir_rival
        GROUP BY resource_key
        HAVING MIN(traits) <> MAX(traits) OR MIN(owner) <> MAX(owner)
    ) AS in_dispute
