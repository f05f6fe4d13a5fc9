-- Each source's masses for each pair. Its cases all rest on the same forests, so they are averaged,
-- and the average is trusted half at :half_trust_cases cases.
SELECT
    drug_concept_id, reaction_concept_id, 'records' AS source, 'records' AS source_group,
    rounded(SUM(m_causes) / (COUNT(*) + :half_trust_cases), 9) AS m_causes,
    rounded(SUM(m_not) / (COUNT(*) + :half_trust_cases), 9) AS m_not
FROM work.forest_mass
GROUP BY drug_concept_id, reaction_concept_id
UNION ALL
SELECT drug_concept_id, reaction_concept_id, source, source_group, m_causes, m_not
FROM work.outside_evidence
WHERE episode_id IS NULL
