-- Rows of adr_evidence.
SELECT
    :run_id AS run_id, e.drug_concept_id, drug.name AS drug_name, e.reaction_concept_id,
    reaction.name AS reaction_name, e.source, e.dependence_group AS "group",
    rounded(e.m_causes, 6) AS m_causes, rounded(e.m_not, 6) AS m_not,
    rounded(GREATEST(1 - rounded(e.m_causes, 6) - rounded(e.m_not, 6), 0), 6) AS m_unknown
FROM work.pair_evidence AS e
JOIN work.concept AS drug ON drug.concept_id = e.drug_concept_id
JOIN work.concept AS reaction ON reaction.concept_id = e.reaction_concept_id
