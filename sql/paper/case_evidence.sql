-- Each source's masses for each case of one fold: the forest's, and all that is said of the pair or case.
SELECT episode_id, drug_concept_id, m_causes, m_not
FROM work.forest_mass
WHERE fold = :fold
UNION ALL
SELECT forest.episode_id, forest.drug_concept_id, outside.m_causes, outside.m_not
FROM work.forest_mass AS forest
JOIN work.outside_evidence AS outside USING (drug_concept_id, reaction_concept_id)
WHERE forest.fold = :fold AND COALESCE(outside.episode_id, forest.episode_id) = forest.episode_id
