-- The keys of the notes of those observations, found by "Finding asso with".
SELECT fact_id_2 AS note_id
FROM :fact_relationship AS link
WHERE domain_concept_id_1 = 27 AND relationship_concept_id = 44818890 AND fact_id_1 IN (SELECT observation_id FROM work.orphan)
