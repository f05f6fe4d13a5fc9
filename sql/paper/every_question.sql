-- The cases of a sample of one fold's episodes of :reactions, each asked about every one of those reactions.
WITH sampled AS (
    SELECT DISTINCT episode_id, draw
    FROM work.paper_case
    WHERE fold = :fold AND reaction_concept_id IN :reactions
    ORDER BY draw, episode_id
    LIMIT :episodes
),

reaction AS (
    SELECT DISTINCT reaction_concept_id FROM work.paper_case WHERE reaction_concept_id IN :reactions
)

SELECT
    episode_id, person_id, event_date, drug_concept_id, reaction.reaction_concept_id,
    exposure_start_date, exposure_end_date
FROM work.paper_case
JOIN sampled USING (episode_id)
CROSS JOIN reaction
