-- Stores the revised pairs' beliefs, and the masses of their experts.
UPDATE results.all_adr_signal AS signal
SET
    belief = rounded(revised.belief, 6), probability = rounded(revised.probability, 6),
    plausibility = rounded(revised.plausibility, 6), conflict = rounded(revised.conflict, 6)
FROM work.revised_pair AS revised
WHERE signal.run_id = :run_id AND signal.drug_concept_id = revised.drug_concept_id
    AND signal.reaction_concept_id = revised.reaction_concept_id;

DELETE FROM results.all_adr_evidence AS evidence
WHERE run_id = :run_id AND source LIKE 'expert%' AND EXISTS (
    SELECT 1 FROM work.revised_pair AS revised
    WHERE revised.drug_concept_id = evidence.drug_concept_id
        AND revised.reaction_concept_id = evidence.reaction_concept_id
);

INSERT INTO results.all_adr_evidence (
    run_id, drug_concept_id, drug_name, reaction_concept_id, reaction_name, source, "group", m_causes, m_not, m_unknown
)
SELECT
    signal.run_id, signal.drug_concept_id, signal.drug_name, signal.reaction_concept_id, signal.reaction_name,
    'expert: ' || expert.author, 'records', rounded(expert.m_causes, 6), rounded(expert.m_not, 6),
    rounded(GREATEST(1 - rounded(expert.m_causes, 6) - rounded(expert.m_not, 6), 0), 6)
FROM work.expert_mass AS expert
JOIN results.all_adr_signal AS signal
    ON signal.drug_concept_id = expert.drug_concept_id AND signal.reaction_concept_id = expert.reaction_concept_id
WHERE signal.run_id = :run_id
