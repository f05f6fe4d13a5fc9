-- The published signals. One is `unlisted` only if its drug has a leaflet, which leaves the reaction out.
SELECT
    pair.run_id, pair.drug_concept_id, pair.drug_name, pair.reaction_concept_id, pair.reaction_name, pair.cases,
    pair.rate_ratio, pair.rate_ratio_lower, pair.rate_ratio_upper, pair.status,
    NOT pair.listed AND leaflet.source IS NOT NULL AS unlisted
FROM results.adr_signal AS pair
LEFT JOIN results.adr_evidence AS leaflet
    ON leaflet.source = 'leaflet' AND leaflet.drug_concept_id = pair.drug_concept_id
    AND leaflet.reaction_concept_id = pair.reaction_concept_id
WHERE pair.is_signal
ORDER BY rounded(pair.probability, 6) DESC, pair.cases DESC, pair.drug_concept_id, pair.reaction_concept_id
