-- The patient of each probable case of a signal: of one drug or, with none given, of any.
SELECT scored.person_id
FROM results.adr_case AS scored
JOIN results.adr_signal AS pair
    ON pair.drug_concept_id = scored.drug_concept_id AND pair.reaction_concept_id = scored.reaction_concept_id
WHERE pair.is_signal AND scored.probability >= :least_probability AND (:drug IS NULL OR scored.drug_concept_id = :drug)
