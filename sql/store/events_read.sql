-- How many events the store's persons have in the chosen domains, counting drugs as ingredients.
WITH record AS (
    SELECT person_id FROM work.event WHERE domain <> 'drug' AND domain IN :domains
    UNION ALL
    SELECT person_id FROM work.exposure WHERE 'drug' IN :domains
)
SELECT count(*)
FROM record
WHERE NOT :in_cohort OR person_id IN (SELECT person_id FROM work.store_entry)
