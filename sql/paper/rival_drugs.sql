-- Each case on its episode's frame {each drug, disease, other}: Dempster's rule over the drugs' masses in
-- closed form (Barnett, 1981). `remainder` is the probability that none of the episode's drugs was the cause.
-- Mass that names no drug is shared by :prior_odds among those that have not been ruled out.
WITH scaled AS (
    SELECT
        episode_id,
        drug_concept_id,
        m_causes / (m_not + m_unknown) AS support,
        m_unknown / (m_not + m_unknown) AS open_share
    FROM work.case_mass
),

summed AS (
    SELECT
        *,
        1 + SUM(support) OVER (PARTITION BY episode_id) AS total,
        1 + :prior_odds * SUM(open_share) OVER (PARTITION BY episode_id) AS prior_total
    FROM scaled
)

SELECT
    episode_id,
    drug_concept_id,
    rounded(support / total, 9) AS belief,
    rounded((support + open_share) / total, 9) AS plausibility,
    rounded((support + :prior_odds * open_share / prior_total) / total, 9) AS probability,
    1 / prior_total / total AS remainder
FROM summed
