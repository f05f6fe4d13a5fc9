-- The pairs that pass a filter. :counts holds the pairs to choose from, each with its number of cases.
SELECT
    pair.run_id, pair.drug_concept_id, pair.drug_name, pair.reaction_concept_id, pair.reaction_name, counted.cases,
    pair.observed, pair.expected, pair.rate_ratio, pair.rate_ratio_lower, pair.rate_ratio_upper,
    pair.log_bayes_factor, pair.belief, pair.probability, pair.plausibility, pair.conflict, pair.listed,
    pair.is_signal, pair.status, pair.reason, pair.onset_start_day, pair.onset_end_day, pair.days_after_stop,
    pair.form, pair.inseparable_from, pair.tied_disease_concept_id
FROM results.all_adr_signal AS pair
JOIN :counts AS counted
    ON counted.run_id = pair.run_id AND counted.drug_concept_id = pair.drug_concept_id
    AND counted.reaction_concept_id = pair.reaction_concept_id
WHERE pair.run_id = :run_id
    AND (:drug IS NULL OR pair.drug_concept_id = :drug)
    AND (:reaction IS NULL OR pair.reaction_concept_id = :reaction)
    AND (:every_pair OR pair.is_signal)
    AND NOT (:unlisted AND pair.listed)
    AND NOT (:unreviewed AND EXISTS (
        SELECT 1
        FROM results.expert_opinion AS opinion
        WHERE opinion.episode_id IS NULL
            AND (opinion.drug_concept_id = pair.drug_concept_id OR lower(opinion.drug_name) = lower(pair.drug_name))
            AND (
                opinion.reaction_concept_id = pair.reaction_concept_id
                OR lower(opinion.reaction_name) = lower(pair.reaction_name)
            )
    ))
