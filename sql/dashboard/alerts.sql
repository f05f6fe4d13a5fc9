-- Every alert, with its pair's current figures if it has any.
SELECT alert.*, pair.belief, pair.probability, pair.plausibility, pair.cases, pair.listed
FROM results.alert AS alert
LEFT JOIN results.adr_signal AS pair
    ON pair.drug_concept_id = alert.drug_concept_id AND pair.reaction_concept_id = alert.reaction_concept_id
