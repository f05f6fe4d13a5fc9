-- Rows of adr_signal.
WITH cases AS (
    SELECT drug_concept_id, reaction_concept_id, COUNT(*) AS cases
    FROM work.case_share
    GROUP BY drug_concept_id, reaction_concept_id
),
rival_names AS (
    SELECT DISTINCT
        r.drug_concept_id, r.reaction_concept_id, r.cause_id,
        CASE r.kind
            WHEN 'stay' THEN 'the hospital stay'
            WHEN 'test' THEN 'being tested'
            WHEN 'age' THEN 'age'
            WHEN 'calendar' THEN 'a trend over time'
            WHEN 'season' THEN 'the season'
            WHEN 'surgery' THEN 'surgery'
            ELSE c.name
        END AS name,
        CASE r.kind WHEN 'age' THEN 1 WHEN 'calendar' THEN 2 WHEN 'season' THEN 3 WHEN 'surgery' THEN 4 ELSE 0 END AS place
    FROM work.rival AS r
    LEFT JOIN work.concept AS c ON c.concept_id = r.cause_id
),
rivals AS (
    SELECT drug_concept_id, reaction_concept_id, STRING_AGG(name, '; ' ORDER BY cause_id, place) AS names
    FROM rival_names
    GROUP BY drug_concept_id, reaction_concept_id
)
SELECT
    :run_id AS run_id, p.drug_concept_id, drug.name AS drug_name, p.reaction_concept_id,
    reaction.name AS reaction_name, COALESCE(c.cases, 0) AS cases, p.observed, rounded(p.expected, 3) AS expected,
    rounded(p.rate_ratio, 4) AS rate_ratio, rounded(p.rate_ratio_lower, 4) AS rate_ratio_lower,
    rounded(p.rate_ratio_upper, 4) AS rate_ratio_upper, rounded(p.log_bayes_factor, 3) AS log_bayes_factor,
    rounded(p.belief, 6) AS belief, rounded(p.plausibility, 6) AS plausibility,
    rounded(p.probability, 6) AS probability, rounded(p.conflict, 6) AS conflict,
    p.listed, p.is_signal, p.status,
    NULLIF(CONCAT_WS(' ', 'The records cannot tell this drug from ' || rivals.names || '.', p.reason), '') AS reason,
    p.onset_start_day, p.onset_end_day, p.days_after_stop, p.form,
    rivals.names AS inseparable_from, p.tied_disease_concept_id
FROM work.pair AS p
JOIN work.concept AS drug ON drug.concept_id = p.drug_concept_id
JOIN work.concept AS reaction ON reaction.concept_id = p.reaction_concept_id
LEFT JOIN cases AS c ON c.drug_concept_id = p.drug_concept_id AND c.reaction_concept_id = p.reaction_concept_id
LEFT JOIN rivals ON rivals.drug_concept_id = p.drug_concept_id AND rivals.reaction_concept_id = p.reaction_concept_id
