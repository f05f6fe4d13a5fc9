-- What each reaction's forest learns from: up to :episodes of its own episodes in :folds, and a sample of
-- other reactions' episodes, which are asked about it. Each episode comes with one of its drugs.
-- Reactions with fewer than :min_patients patients are left out.
WITH drawn AS (
    SELECT
        *,
        ROW_NUMBER() OVER (PARTITION BY episode_id ORDER BY drug_concept_id) - 1 AS place,
        COUNT(*) OVER (PARTITION BY episode_id) AS drugs
    FROM work.paper_case
    WHERE fold IN :folds
),

ranked AS (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY reaction_concept_id ORDER BY draw, episode_id) AS own_rank
    FROM drawn
    -- The remainder of the hash is independent of its rank, which the leading digits decide.
    WHERE place = draw % drugs
),

kept AS (
    SELECT *, ROW_NUMBER() OVER (ORDER BY draw, episode_id) AS overall_rank
    FROM ranked
    WHERE own_rank <= :episodes
),

reaction AS (
    SELECT reaction_concept_id
    FROM kept
    GROUP BY reaction_concept_id
    HAVING COUNT(DISTINCT person_id) >= :min_patients
),

paired AS (
    SELECT reaction.reaction_concept_id AS asked_id, kept.*
    FROM kept
    JOIN reaction ON reaction.reaction_concept_id = kept.reaction_concept_id
    UNION ALL
    SELECT reaction.reaction_concept_id, kept.*
    FROM kept
    JOIN reaction ON reaction.reaction_concept_id <> kept.reaction_concept_id
    WHERE kept.overall_rank <= :episodes
)

SELECT
    episode_id, person_id, event_date, drug_concept_id, asked_id AS reaction_concept_id,
    exposure_start_date, exposure_end_date
FROM paired
