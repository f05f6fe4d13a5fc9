-- Each episode's drugs that were taken that day, are in their window, or are otherwise probable enough.
-- A drug's probability is its share of the rate. Belief sets its least rate against the others' greatest,
-- and plausibility the reverse. What is unknown about the pair stays plausible for the case.
-- A drug cannot be surer to have caused one episode than to cause the reaction at all, unless it takes two.
-- What a drug is denied of its rate is conceded to the disease that it is tied to, if there is one.
WITH parts AS (
    SELECT episode_id, cause_id AS drug_id, added, LN(1 + scaled) AS log_ratio, credited, low, high, 0 AS jointly
    FROM work.cause_rate WHERE kind = 'drug'
    UNION ALL
    SELECT episode_id, cause_id, added / 2, LN(1 + scaled) / 2, credited, low, high, 1
    FROM work.cause_rate WHERE kind = 'interaction'
    UNION ALL
    SELECT episode_id, partner_id, added / 2, LN(1 + scaled) / 2, credited, low, high, 1
    FROM work.cause_rate WHERE kind = 'interaction'
),
rates AS (
    SELECT
        p.episode_id, p.drug_id,
        SUM((p.added + p.log_ratio * e.per_log_ratio) * p.credited) AS credited,
        SUM((p.added + p.log_ratio * e.per_log_ratio) * p.low) AS low,
        SUM((p.added + p.log_ratio * e.per_log_ratio) * p.high) AS high,
        SUM((p.added + p.log_ratio * e.per_log_ratio) * (1 - p.credited)) AS unexplained,
        MAX(p.jointly) = 0 AS alone
    FROM parts AS p
    JOIN work.episode_rate AS e ON e.episode_id = p.episode_id
    GROUP BY p.episode_id, p.drug_id
),
shares AS (
    SELECT
        r.episode_id, r.drug_id, r.alone, r.credited / e.total AS probability,
        (r.credited + r.unexplained) / e.total AS at_most,
        r.low / (r.low - r.high + e.background_high + SUM(r.high + r.unexplained) OVER episode) AS belief,
        r.high / (r.high - r.low + e.background_low + SUM(r.low) OVER episode) AS plausibility
    FROM rates AS r
    JOIN work.episode_rate AS e ON e.episode_id = r.episode_id
    WINDOW episode AS (PARTITION BY r.episode_id)
),
cases AS (
    SELECT
        c.*, s.at_most, p.tied_disease_concept_id,
        LEAST(COALESCE(s.probability, 0), CASE WHEN s.alone THEN p.probability END) AS probability,
        LEAST(COALESCE(s.belief, 0), CASE WHEN s.alone THEN p.belief END) AS belief,
        GREATEST(s.plausibility, COALESCE(p.plausibility - p.belief, 1)) AS plausibility,
        e.precision <> 'day' AND c.exposure_start_date >= c.event_date AS unordered,
        days_between(c.exposure_end_date, c.event_date) <= 0 OR (
            days_between(c.exposure_end_date, c.event_date) <= p.days_after_stop
            AND (p.onset_end_day IS NULL OR days_between(c.exposure_start_date, c.event_date) <= p.onset_end_day)
        ) AS at_risk
    FROM work.candidate AS c
    JOIN work.reaction_episode AS e ON e.episode_id = c.episode_id
    LEFT JOIN shares AS s ON s.episode_id = c.episode_id AND s.drug_id = c.drug_concept_id
    LEFT JOIN work.pair AS p
        ON p.drug_concept_id = c.drug_concept_id AND p.reaction_concept_id = c.reaction_concept_id
)
SELECT
    episode_id, person_id, reaction_concept_id, event_date, drug_concept_id, drug_exposure_id,
    exposure_start_date, exposure_end_date, probability, tied_disease_concept_id,
    CASE WHEN tied_disease_concept_id IS NOT NULL THEN at_most - probability END AS conceded,
    CASE WHEN unordered THEN 0 ELSE LEAST(belief, probability) END AS belief,
    CASE WHEN unordered THEN 1 ELSE GREATEST(plausibility, probability) END AS plausibility
FROM cases
WHERE at_risk OR rounded(probability, 6) >= :least_probability
