-- The opinions after :last_opinion_id, each with the pair or case of a run that it names by id or by name.
WITH later AS (
    SELECT * FROM results.expert_opinion WHERE opinion_id > :last_opinion_id
)
SELECT
    later.opinion_id, later.opinion_date, later.author, later.support, later.reliability, later.episode_id,
    signal.drug_concept_id, signal.reaction_concept_id, CAST(NULL AS BIGINT) AS person_id
FROM later
JOIN results.all_adr_signal AS signal
    ON COALESCE(signal.drug_concept_id = later.drug_concept_id, LOWER(signal.drug_name) = LOWER(later.drug_name))
    AND COALESCE(
        signal.reaction_concept_id = later.reaction_concept_id, LOWER(signal.reaction_name) = LOWER(later.reaction_name)
    )
WHERE later.episode_id IS NULL AND signal.run_id = :run_id
UNION ALL
SELECT
    later.opinion_id, later.opinion_date, later.author, later.support, later.reliability, later.episode_id,
    scored.drug_concept_id, scored.reaction_concept_id, scored.person_id
FROM later
JOIN results.all_adr_case AS scored ON scored.episode_id = later.episode_id
WHERE scored.run_id = :run_id
    AND COALESCE(scored.drug_concept_id = later.drug_concept_id, LOWER(scored.drug_name) = LOWER(later.drug_name))
