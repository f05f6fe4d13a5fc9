-- Links each label's observation (domain 27) and note (5085) both ways: "Finding asso with", "Asso with finding".
SELECT
    27 AS domain_concept_id_1, :observations_below - position AS fact_id_1,
    5085 AS domain_concept_id_2, :notes_below - position AS fact_id_2, 44818890 AS relationship_concept_id
FROM work.placed_label
UNION ALL
SELECT 5085, :notes_below - position, 27, :observations_below - position, 44818792 FROM work.placed_label
