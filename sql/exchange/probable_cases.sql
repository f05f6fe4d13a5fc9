-- The published cases that count as highly probable reactions, of some persons or of everyone.
SELECT scored.*
FROM results.adr_case AS scored
JOIN results.adr_signal AS pair
    ON pair.drug_concept_id = scored.drug_concept_id AND pair.reaction_concept_id = scored.reaction_concept_id
WHERE pair.is_signal AND rounded(scored.probability, 6) >= :least_probability
    AND (:everyone OR scored.person_id IN :persons)
