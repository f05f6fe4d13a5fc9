-- Rows of adr_interaction.
SELECT
    :run_id AS run_id, i.drug_concept_id, drug.name AS drug_name, i.other_drug_concept_id,
    other.name AS other_drug_name, i.reaction_concept_id, reaction.name AS reaction_name, i.cases,
    rounded(i.expected, 3) AS expected, rounded(i.rate_ratio, 4) AS rate_ratio,
    rounded(i.rate_ratio_lower, 4) AS rate_ratio_lower, rounded(i.rate_ratio_upper, 4) AS rate_ratio_upper,
    rounded(i.probability, 6) AS probability, i.is_signal,
    NOT EXISTS (
        SELECT 1 FROM work.pair AS p
        WHERE p.is_signal AND p.reaction_concept_id = i.reaction_concept_id
            AND p.drug_concept_id IN (i.drug_concept_id, i.other_drug_concept_id)
    ) AS only_together
FROM work.interaction AS i
JOIN work.concept AS drug ON drug.concept_id = i.drug_concept_id
JOIN work.concept AS other ON other.concept_id = i.other_drug_concept_id
JOIN work.concept AS reaction ON reaction.concept_id = i.reaction_concept_id
