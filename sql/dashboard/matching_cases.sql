-- Those of :cases that pass a filter, with the standing of their pair.
WITH judged AS (
    SELECT DISTINCT opinion.episode_id, drug.drug_concept_id
    FROM results.expert_opinion AS opinion
    JOIN (SELECT DISTINCT drug_concept_id, drug_name FROM results.all_adr_signal WHERE run_id = :run_id) AS drug
        ON drug.drug_concept_id = opinion.drug_concept_id OR lower(drug.drug_name) = lower(opinion.drug_name)
    WHERE opinion.episode_id IS NOT NULL
)
SELECT
    scored.*,
    coalesce(pair.is_signal, FALSE) AS is_signal,
    coalesce(pair.listed, FALSE) AS listed,
    judged.episode_id IS NOT NULL AS reviewed
FROM :cases AS scored
LEFT JOIN results.all_adr_signal AS pair
    ON pair.run_id = :run_id AND pair.drug_concept_id = scored.drug_concept_id
    AND pair.reaction_concept_id = scored.reaction_concept_id
LEFT JOIN judged ON judged.episode_id = scored.episode_id AND judged.drug_concept_id = scored.drug_concept_id
WHERE scored.run_id = :run_id
    AND (:person IS NULL OR scored.person_id = :person)
    AND (:drug IS NULL OR scored.drug_concept_id = :drug)
    AND (:reaction IS NULL OR scored.reaction_concept_id = :reaction)
    AND scored.probability >= :least_probability
    AND (:every_pair OR pair.is_signal)
    AND NOT (:unlisted AND coalesce(pair.listed, FALSE))
    AND (NOT :unreviewed OR judged.episode_id IS NULL)
