-- The keys of the notes of those observations, found by "Finding asso with" or, if the links are gone, by event.
SELECT fact_id_2 AS note_id
FROM :fact_relationship AS link
WHERE domain_concept_id_1 = 27 AND relationship_concept_id = 44818890 AND fact_id_1 IN (SELECT observation_id FROM work.orphan)
UNION
SELECT note_id
FROM :note AS note
WHERE note_event_field_concept_id = 1147165 AND note_event_id IN (SELECT observation_id FROM work.orphan)
