-- Links each observation (domain 27) both ways to its exposure, its evidence and its note.
WITH links AS (
    -- Drug: "Has causative agent", "Causative agent of"
    SELECT observation_id, 13 AS domain_id, drug_exposure_id AS fact_id, 44818768 AS forward, 44818866 AS backward
    FROM work.finding WHERE drug_exposure_id IS NOT NULL
    UNION ALL
    -- "Has asso finding", "Asso finding of"
    SELECT observation_id, evidence_domain_id, evidence_id, 44818770, 44818868
    FROM work.finding WHERE evidence_id IS NOT NULL
    UNION ALL
    -- Note: "Finding asso with", "Asso with finding"
    SELECT observation_id, 5085, note_id, 44818890, 44818792 FROM work.finding
)
SELECT
    27 AS domain_concept_id_1, observation_id AS fact_id_1, domain_id AS domain_concept_id_2, fact_id AS fact_id_2,
    forward AS relationship_concept_id
FROM links
UNION ALL
SELECT domain_id, fact_id, 27, observation_id, backward FROM links
