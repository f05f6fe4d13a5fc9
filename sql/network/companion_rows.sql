-- Rows of network_companion: the drugs whose shares of each other's starts multiply to at least :overlap.
SELECT
    :run_id AS run_id, drug_id AS drug_concept_id, cause_id AS other_drug_concept_id,
    rounded(share_of_drug, 6) AS share, CAST(rounded(share_of_drug * courses, 0) AS BIGINT) AS starts
FROM work.companion
WHERE kind = 'drug' AND rounded(share_of_drug * share_of_other, 6) >= :overlap
