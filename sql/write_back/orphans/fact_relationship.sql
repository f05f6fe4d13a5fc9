-- The links from and to those observations.
SELECT link.* FROM :fact_relationship AS link
WHERE domain_concept_id_1 = 27 AND fact_id_1 IN (SELECT observation_id FROM work.orphan)
UNION ALL
SELECT link.* FROM :fact_relationship AS link
WHERE domain_concept_id_2 = 27 AND fact_id_2 IN (SELECT observation_id FROM work.orphan)
