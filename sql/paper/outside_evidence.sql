-- What leaflets and experts say of each pair that has cases. An opinion on one case has its episode_id.
WITH said AS (
    SELECT
        drug_concept_id, reaction_concept_id, CAST(NULL AS BIGINT) AS episode_id,
        'leaflet' AS source, 'leaflet' AS source_group, :leaflet_reliability AS reliability, 1 AS support
    FROM work.leaflet
    UNION ALL
    SELECT
        drug_concept_id, reaction_concept_id, episode_id,
        'expert: ' || author, 'expert: ' || author, LEAST(reliability, :max_reliability), support
    FROM work.opinion
)

SELECT
    drug_concept_id, reaction_concept_id, episode_id, source, source_group,
    reliability * support AS m_causes,
    reliability * (1 - support) AS m_not
FROM said
JOIN (SELECT DISTINCT drug_concept_id, reaction_concept_id FROM work.candidate) AS pair
    USING (drug_concept_id, reaction_concept_id)
