-- The links from the observations in work.orphan, and their mirror images.
WITH link AS (
    SELECT *
    FROM :fact_relationship AS link
    WHERE domain_concept_id_1 = 27 AND fact_id_1 IN (SELECT observation_id FROM work.orphan)
)
SELECT * FROM link
UNION ALL
SELECT back.*
FROM link
JOIN :fact_relationship AS back
    ON back.fact_id_1 = link.fact_id_2 AND back.domain_concept_id_1 = link.domain_concept_id_2
    AND back.fact_id_2 = link.fact_id_1 AND back.domain_concept_id_2 = 27
