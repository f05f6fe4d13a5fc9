-- The rows of adr_signal. A signal needs its arc in the network, so a leaflet or an expert alone makes none.
WITH counted AS (
    SELECT drug_concept_id, candidate.reaction_concept_id, COUNT(*) AS cases, MIN(causal_strength) AS strength
    FROM work.candidate AS candidate
    JOIN work.credibility AS scored USING (episode_id, drug_concept_id)
    GROUP BY drug_concept_id, candidate.reaction_concept_id
)

SELECT
    :run_id AS run_id,
    drug_concept_id,
    drug.name AS drug_name,
    reaction_concept_id,
    reaction.name AS reaction_name,
    counted.cases,
    pair.belief,
    pair.plausibility,
    pair.probability,
    pair.conflict,
    leaflet.drug_concept_id IS NOT NULL AS listed,
    counted.strength > 0.5 AND pair.belief > 1 - pair.plausibility AS is_signal,
    'uncalibrated' AS status,
    'The paper method is not calibrated and does not control false discoveries.' AS reason
FROM work.pair_belief AS pair
JOIN counted USING (drug_concept_id, reaction_concept_id)
LEFT JOIN work.leaflet AS leaflet USING (drug_concept_id, reaction_concept_id)
LEFT JOIN work.concept AS drug ON drug.concept_id = pair.drug_concept_id
LEFT JOIN work.concept AS reaction ON reaction.concept_id = pair.reaction_concept_id
