-- The rows of adr_evidence.
SELECT
    :run_id AS run_id,
    evidence.drug_concept_id,
    drug.name AS drug_name,
    evidence.reaction_concept_id,
    reaction.name AS reaction_name,
    evidence.source,
    evidence.source_group AS "group",
    evidence.m_causes,
    evidence.m_not,
    rounded(1 - evidence.m_causes - evidence.m_not, 9) AS m_unknown
FROM work.pair_evidence AS evidence
LEFT JOIN work.concept AS drug ON drug.concept_id = evidence.drug_concept_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = evidence.reaction_concept_id
